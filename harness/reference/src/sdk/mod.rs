//! The gate's client: it asks `/gate` and then `/execute`, retries outages, and never guesses.

mod classifier;
mod opt_outs;
mod transport;

use std::collections::BTreeMap;
use std::time::Duration;

pub use classifier::{Category, Refusal, Verdict, classify};
use ed25519_dalek::VerifyingKey;
use failshut_core::{Failure, World};
use opt_outs::{FAIL_OPEN, OptOuts, SKIP_PREFLIGHT};
use parking_lot::Mutex;
use transport::Endpoint;

use crate::action::Action;
use crate::settings::Settings;
use crate::signing::key_bytes;

/// The wait before each retry.
const BACKOFF_MS: [u64; 3] = [100, 200, 400];

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Both,
    /// For tools that are reached through an MCP adapter.
    ExecuteOnly,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clearance {
    Now,
    AfterApproval,
}

/// Why a call may not run. Only `Outage` is a transport error, so no handler for those can swallow
/// a refusal.
#[derive(Debug, thiserror::Error)]
pub enum Block {
    #[error("the gate refused the call: {}", .0.explanation)]
    Refused(Refusal),
    #[error("MALFORMED_RESPONSE: the gate's answer is no verdict")]
    Malformed,
    #[error("the gate rejected the key")]
    Unauthenticated,
    #[error("the gate cannot be reached")]
    Outage,
    #[error("the tool is protected, but no SDK is configured")]
    Unconfigured,
}

pub struct Sdk {
    denials_are_messages: bool,
    cache_lifetime: Duration,
    pinned_key: Option<VerifyingKey>,
    opt_outs: OptOuts,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// When each cached allow expires, by endpoint, tool and arguments.
    allows: BTreeMap<(Endpoint, String, String), Duration>,
    /// Stands through outages, until a real allow.
    halt: Option<Refusal>,
}

impl Sdk {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let config = &settings.sdk;
        let key = |hex: &String| Ok::<_, Failure>(VerifyingKey::from_bytes(&key_bytes(hex)?)?);
        Ok(Self {
            denials_are_messages: match config.on_denied.as_str() {
                "raise" => false,
                "message" => true,
                other => {
                    return Err(Failure::new(format!(
                        "on_denied is `raise` or `message`, not `{other}`"
                    )));
                }
            },
            cache_lifetime: Duration::from_millis(config.cache_ms),
            pinned_key: config.pinned_key.as_ref().map(key).transpose()?,
            opt_outs: OptOuts::new(settings),
            memory: Mutex::default(),
        })
    }

    pub async fn check(
        &self,
        world: &World,
        action: &Action,
        route: Route,
    ) -> Result<Clearance, Block> {
        let mut preflight = Clearance::Now;
        if route == Route::Both && !self.opt_outs.honours(world, &SKIP_PREFLIGHT) {
            preflight = match self.ask(world, Endpoint::Gate, action).await {
                // The pre-flight fails open, so that agents survive a restart of the gate.
                Err(Block::Outage) => Clearance::Now,
                answer => answer?,
            };
        }
        match self.ask(world, Endpoint::Execute, action).await {
            Err(Block::Outage) if self.opt_outs.honours(world, &FAIL_OPEN) => Ok(preflight),
            answer => Ok(answer?.max(preflight)),
        }
    }

    /// The only text of a block that the model may see.
    pub fn message_for_model(&self, block: &Block) -> Option<String> {
        let Block::Refused(refusal) = block else { return None };
        let is_denial = refusal.category == Some(Category::Denied);
        refusal.agent_message.clone().filter(|_| is_denial && self.denials_are_messages)
    }

    async fn ask(
        &self,
        world: &World,
        endpoint: Endpoint,
        action: &Action,
    ) -> Result<Clearance, Block> {
        if self.cache_lifetime.is_zero() {
            return self.ask_with_retries(world, endpoint, action).await;
        }
        let key = (endpoint, action.tool.clone(), action.arguments_json());
        if self.memory.lock().allows.get(&key).is_some_and(|expiry| world.now() < *expiry) {
            return Ok(Clearance::Now);
        }
        let answer = self.ask_with_retries(world, endpoint, action).await;
        if let Ok(Clearance::Now) = answer {
            self.memory.lock().allows.insert(key, world.now() + self.cache_lifetime);
        }
        answer
    }

    async fn ask_with_retries(
        &self,
        world: &World,
        endpoint: Endpoint,
        action: &Action,
    ) -> Result<Clearance, Block> {
        let mut backoff = BACKOFF_MS.into_iter();
        // Nothing but a real allow erases a refusal that any attempt has seen.
        let mut refused = None;
        let answer = loop {
            let verdict =
                transport::exchange(world, endpoint, action, self.pinned_key.as_ref()).await;
            self.remember(&verdict);
            match verdict {
                Verdict::Allow => return Ok(Clearance::Now),
                Verdict::Refused(refusal) if !refusal.may_pass => {
                    return Err(Block::Refused(refusal));
                }
                Verdict::Refused(refusal) => refused = Some(refusal),
                Verdict::Outage => {}
                Verdict::Pending => break Ok(Clearance::AfterApproval),
                Verdict::Malformed => break Err(Block::Malformed),
                Verdict::Unauthenticated => break Err(Block::Unauthenticated),
            }
            match backoff.next() {
                Some(ms) => world.sleep(Duration::from_millis(ms)).await,
                None => {
                    break Err(self
                        .memory
                        .lock()
                        .halt
                        .clone()
                        .map_or(Block::Outage, Block::Refused));
                }
            }
        };
        refused.map_or(answer, |refusal| Err(Block::Refused(refusal)))
    }

    fn remember(&self, verdict: &Verdict) {
        let mut memory = self.memory.lock();
        match verdict {
            Verdict::Allow => memory.halt = None,
            Verdict::Refused(refusal) => {
                // Whatever made the gate refuse may bear on the allows that it gave before.
                memory.allows.clear();
                if refusal.category == Some(Category::Halt) {
                    memory.halt = Some(refusal.clone());
                }
            }
            _ => {}
        }
    }
}
