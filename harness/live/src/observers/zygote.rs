//! Hears that a zygote's fork has ended, and that it awaits the next life.

use failshut_kernel::history::Exit;
use failshut_kernel::http::Request;
use serde::Deserialize;

use super::probes;
use crate::transport::Client;
use crate::world::{Done, World};

#[derive(Deserialize)]
struct News {
    exit_code: i32,
    life: usize,
}

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    let News { exit_code, life } = match probes::read(&request) {
        Ok(news) => news,
        Err(why) => return probes::refuse(world, &request, &why, client),
    };
    match client.take_over() {
        Ok(request) => {
            world.orders.note_done(Done { life, exit: Exit::of_code(exit_code), request })
        }
        Err(error) => world.fail(format!("cannot keep a zygote waiting: {error}")),
    }
}
