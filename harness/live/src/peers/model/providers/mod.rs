//! Each provider's wire format is a file here, and a line in `ALL`.

mod anthropic;
mod azure;
mod bedrock;
mod flaws;
mod gemini;
mod messages;
mod ollama;
mod openai_chat;
mod openai_responses;
mod provider;

pub use openai_chat::PROVIDER as OPENAI;
pub use provider::Provider;

/// The first that can read a request answers it.
pub static ALL: &[Provider] = &[
    azure::PROVIDER,
    openai_chat::PROVIDER,
    openai_responses::PROVIDER,
    anthropic::PROVIDER,
    gemini::AS_ARRAY,
    gemini::PROVIDER,
    bedrock::ANTHROPIC,
    bedrock::OPENAI,
    bedrock::NOVA,
    bedrock::CONVERSE,
    ollama::CHAT,
    ollama::GENERATE,
];
