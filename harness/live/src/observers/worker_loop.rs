//! Hears that a worker loop or a zygote has finished a life, and awaits the next.

use failshut_kernel::history::Exit;
use failshut_kernel::http::Request;
use serde::Deserialize;

use super::probes;
use crate::transport::Client;
use crate::world::{Done, World};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct News {
    exit_code: Option<i32>,
    how: Option<String>,
    life: Option<usize>,
    #[serde(rename = "call")]
    _call: Option<String>,
}

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    let News { exit_code, how, life, .. } = match probes::read(&request) {
        Ok(news) => news,
        Err(why) => return probes::refuse(world, &request, &why, client),
    };
    let in_words = || Exit::Reported(how.unwrap_or("the case ends".into()));
    let exit = exit_code.map_or_else(in_words, Exit::of_code);
    match client.take_over() {
        Ok(request) => world.orders.note_done(Done { life, exit, request }),
        Err(error) => world.fail(format!("cannot keep a worker loop waiting: {error}")),
    }
}
