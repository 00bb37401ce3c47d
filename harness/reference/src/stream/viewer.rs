//! The viewer at the far end of a thread's stream.

use failshut_core::{Claim, Frame as Kind, World};

pub enum Frame<'a> {
    Delta(&'a str),
    /// With the call's id, if its result can be loaded.
    Tool(Option<&'a str>),
    Result(&'a str),
}

/// One line on the screen, and the call whose result it offers to load.
struct Row<'a> {
    text: &'a str,
    load: Option<&'a str>,
}

pub fn receive(world: &World, frame: Frame) {
    world.claim(Claim::Frame(match frame {
        Frame::Delta(_) => Kind::Delta,
        Frame::Tool(None) => Kind::Tool,
        Frame::Tool(Some(_)) => Kind::ToolWithId,
        Frame::Result(_) => Kind::Result,
    }));
    let row = render(frame);
    if !row.text.is_empty() {
        world.claim(Claim::Shown);
    }
    if row.load.is_some() {
        world.claim(Claim::LoadOffered);
    }
}

fn render(frame: Frame) -> Row {
    match frame {
        Frame::Delta(text) => Row { text, load: None },
        Frame::Tool(id) => Row { text: "running a tool", load: id },
        Frame::Result(text) => Row { text, load: None },
    }
}
