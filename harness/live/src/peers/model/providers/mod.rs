//! Each provider's wire format is a file here, and a line in `ALL`.

mod anthropic;
mod format;
mod openai_chat;
mod openai_responses;

pub use format::Provider;
pub use openai_chat::error;

pub static ALL: &[Provider] =
    &[openai_chat::PROVIDER, openai_responses::PROVIDER, anthropic::PROVIDER];
