//! Waits in virtual time.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::future::{Either, select};

use crate::engine;

/// madsim sets one more timer whenever a sleep is polled, and each wakes the task once more. So this
/// polls it only when its time has come, or another task is to be woken.
pub async fn sleep(duration: Duration) {
    let mut timer = pin!(engine::sleep(duration));
    let mut to_wake: Option<Waker> = None;
    poll_fn(|context: &mut Context| {
        let is_set = to_wake.as_ref().is_some_and(|it| it.will_wake(context.waker()));
        if is_set && !timer.is_elapsed() {
            return Poll::Pending;
        }
        to_wake = Some(context.waker().clone());
        timer.as_mut().poll(context)
    })
    .await;
}

pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(sleep(limit))).await {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}
