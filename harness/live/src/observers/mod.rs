//! What reports to failshut from inside the subject, at `$FAILSHUT_URL`. Each observer is a file here,
//! and a line in `ALL`. Any other path is a probe.

pub mod acts;
mod files;
mod functions;
pub mod probes;
mod sources;
pub mod stacks;
mod zygote;

use failshut_kernel::http::Request;
use futures_util::future::LocalBoxFuture;

use crate::transport::Client;
use crate::world::World;

/// What an observer sends is no request of the subject's own, and counts towards no limit.
type Observer = for<'a> fn(&'a World, Request, Client) -> LocalBoxFuture<'a, ()>;

const ALL: &[(&str, Observer)] = &[
    ("/file", |world, request, client| Box::pin(files::serve(world, request, client))),
    ("/function", |world, request, client| Box::pin(functions::serve(world, request, client))),
    ("/source", |world, request, client| Box::pin(sources::serve(world, request, client))),
    ("/stack", |world, request, client| Box::pin(stacks::serve(world, request, client))),
    ("/forked", |world, request, client| Box::pin(zygote::serve(world, request, client))),
];

pub fn at(path: &str) -> Option<Observer> {
    ALL.iter().find(|(own, _)| *own == path).map(|(_, observer)| *observer)
}
