//! Each provider's wire format is a file here, and a line in `ALL`.

mod anthropic;
mod openai_chat;
mod openai_responses;
mod provider;

pub use openai_chat::error;
pub use provider::Provider;

pub static ALL: &[Provider] =
    &[openai_chat::PROVIDER, openai_responses::PROVIDER, anthropic::PROVIDER];
