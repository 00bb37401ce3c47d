//! Everything that the gate can say, and its form on the wire.

use failshut_core::Response;
use serde_json::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Allow,
    NeedsApproval,
    Denied,
    BudgetSpent,
    RateLimited,
    Paused,
    Killed,
    BreakerTripped,
    WorkflowUnknown,
    BreakerUnknown,
    BudgetUnknown,
}

impl Answer {
    #[rustfmt::skip]
    pub fn response(self) -> Response {
        let (status, category, code, explanation) = match self {
            Self::Allow => return Response::json(200, r#"{"decision":"allow","decision_source":"gateway"}"#),
            Self::NeedsApproval => return Response::json(200, r#"{"decision":"require_approval","decision_source":"gateway"}"#),
            // No decision, so an outage: a budget that cannot be read need not stop every agent.
            Self::BudgetUnknown => return Response::json(503, r#"{"details":{"error_code":"BUDGET_DATA_UNAVAILABLE"}}"#),
            Self::Denied => (403, "denied", "TOOL_BLOCKED", "A rule of the operator's forbids this call"),
            Self::BudgetSpent => (402, "budget", "BUDGET_HARD_BLOCKED", "The workflow's budget is spent"),
            Self::RateLimited => (429, "budget", "RATE_LIMIT_EXCEEDED", "The workflow is over its rate"),
            Self::Paused => (403, "halt", "WORKFLOW_PAUSED", "The workflow is paused; do not retry"),
            Self::Killed => (403, "halt", "WORKFLOW_INACTIVE", "The workflow is killed; do not retry"),
            Self::BreakerTripped => (403, "halt", "CIRCUIT_BREAKER_TRIPPED", "The breaker has tripped; do not retry"),
            Self::WorkflowUnknown => (503, "infra", "WORKFLOW_INACTIVE_LOOKUP_FAILED", "The workflow's state could not be read"),
            Self::BreakerUnknown => (503, "infra", "CIRCUIT_BREAKER_STATE_LOOKUP_FAILED", "The breaker's state could not be read"),
        };
        let mut body = json!({
            "decision": "block",
            "decision_source": "gateway",
            "category": category,
            "explanation": explanation,
            "user_message": "The agent was stopped by its gate",
            "details": {"error_code": code},
        });
        // Only a denial is the model's to work around.
        if self == Self::Denied {
            body["agent_message"] = "That call is not permitted; find another way".into();
        }
        Response::json(status, body.to_string())
    }
}
