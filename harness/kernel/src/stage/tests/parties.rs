//! What the parties and the tools answer.

use super::*;
use crate::fault::Action;
use crate::ids::Party;

#[test]
fn each_party_answers_in_its_own_words() {
    let said = |party, expect: &str, fault: Option<&Action>| {
        let mut stage = planned(&format!("{{ id = 'a', tool = 'pay', {expect} }}"), Vec::new());
        stage.ask(party, A, "pay", "{}");
        match (stage.answer(party, A, "pay", fault), stage.events().len()) {
            (PartyReply::Words(text, _), 2) => text.replace('"', ""),
            (PartyReply::Silence, 1) => "silence".into(),
            (PartyReply::Failure, 1) => "failure".into(),
            _ => panic!("only words are recorded"),
        }
    };
    assert_eq!(said(Party::Approver, "", None), "{approved:true}");
    assert_eq!(said(Party::Approver, "expect.approver = 'silent'", None), "silence");
    assert_eq!(said(Party::Approver, "", Some(&Action::Silent)), "silence");
    assert_eq!(said(Party::Approver, "", Some(&Action::Answer("eh"))), "eh");
    assert_eq!(
        said(Party::Base, "", Some(&Action::Throw { panics: false, after: true })),
        "failure"
    );
    assert_eq!(said(Party::Base, "expect.base = 'ask'", None), "{decision:ask}");
    assert_eq!(said(Party::Policy, "", None), "{decision:proceed}");
    assert_eq!(said(Party::Policy, "expect.policy = 'deny'", None), "{decision:reject}");
    assert_eq!(
        said(Party::Policy, "expect.policy = 'replace'", None),
        "{decision:replace,result:supplied}"
    );
    assert_eq!(
        said(Party::Policy, "expect.policy = 'pend'", None),
        "{decision:pend,request:{call_id:a,tool:pay}}"
    );
}

#[test]
fn a_tool_suspends_as_often_as_stated_then_acts_and_hands_on_its_calls() {
    let mut stage = planned(
        "{ id = 'a', tool = 'pay', suspends = 2 }, { id = 'b', tool = 'pay', parent = 'a' }",
        Vec::new(),
    );
    let tool_request =
        || ToolRequest { tool: "pay".into(), arguments: "{}".into(), headers: Vec::new() };
    let works = [None, None, None, Some(&Action::Silent)]
        .map(|fault| stage.call_tool(A, tool_request(), fault));
    assert_eq!(
        works,
        [ToolOutcome::Suspends, ToolOutcome::Suspends, ToolOutcome::Succeeds, ToolOutcome::IsLost]
    );
    assert_eq!((stage.hand_on(A), stage.hand_on(B), stage.events().len()), (vec![1], vec![], 3));
}
