//! Gives up on a wait when something else happens.

/// The result of `work`, unless `event` comes first.
pub async fn until<T>(event: impl Future, work: impl Future<Output = T>) -> Option<T> {
    let (mut event, mut work) = (std::pin::pin!(event), std::pin::pin!(work));
    std::future::poll_fn(|context| match work.as_mut().poll(context) {
        std::task::Poll::Ready(result) => std::task::Poll::Ready(Some(result)),
        std::task::Poll::Pending => event.as_mut().poll(context).map(|_| None),
    })
    .await
}
