mod aws;
mod graphql;
mod keys;
mod known_hosts;
mod routes;
mod sorting;

use failshut_kernel::http::Request;
use futures_util::FutureExt;

use super::sorting::Sorted;
use crate::transport::Target;
use crate::world::World;

const SIGNED: (&str, &str) =
    ("authorization", "AWS4-HMAC-SHA256 Credential=test/20270101/us-east-1/sns/aws4_request");
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

fn sorted<'a>(world: &World<'a>, (request, target): &(Request, Option<Target>)) -> Sorted<'a> {
    Sorted::of(world, request, target.as_ref()).now_or_never().expect("the body is all there")
}
