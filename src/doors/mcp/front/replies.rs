//! HTTP responses: one JSON message, or a stream of events.

use std::convert::Infallible;
use std::ops::DerefMut;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::Frame;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use tokio::sync::mpsc::Receiver;

use crate::doors::mcp::message::{
    HEADER_MISMATCH, INVALID_REQUEST, METHOD_NOT_FOUND, Response, UNSUPPORTED_VERSION,
};
use crate::doors::mcp::outlet::Piece;

/// A quiet stream gets a comment this often, or something on the way may close it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub type Reply = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub fn empty(status: StatusCode) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply
}

pub fn json(response: Response) -> Reply {
    let mut reply = Reply::new(Full::from(response.text).boxed_unsync());
    *reply.status_mut() = response.status;
    reply
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}

/// The refusal of a request before its message has been read.
pub fn refusal(status: StatusCode, why: impl std::fmt::Display) -> Response {
    Response::error(None, INVALID_REQUEST, why).with_status(status)
}

/// Gives an error the status that the versions without a handshake prescribe for it.
pub fn with_modern_status(response: Response) -> Response {
    // Errors are short, and a long result isn't worth reading again.
    match Some(&response)
        .filter(|response| response.text.len() < 1 << 16)
        .and_then(Response::failure)
    {
        Some((METHOD_NOT_FOUND, _)) => response.with_status(StatusCode::NOT_FOUND),
        Some((UNSUPPORTED_VERSION..=HEADER_MISMATCH, _)) => {
            response.with_status(StatusCode::BAD_REQUEST)
        }
        _ => response,
    }
}

/// `first`, and then `pieces` until they end.
pub fn events(
    first: Piece,
    pieces: impl DerefMut<Target = Receiver<Piece>> + Send + 'static,
) -> impl Stream<Item = String> + Send {
    let rest = stream::unfold(pieces, |mut pieces| async move {
        let piece = tokio::time::timeout(KEEP_ALIVE, pieces.recv())
            .await
            .unwrap_or(Some(Piece::Stream))?;
        Some((piece, pieces))
    });
    let event = |piece: Piece| {
        piece.into_text().map_or_else(
            || ":\n\n".to_owned(),
            |text| ["event: message\ndata: ", &text, "\n\n"].concat(),
        )
    };
    stream::once(async { first }).chain(rest).map(event)
}

pub fn stream(events: impl Stream<Item = String> + Send + 'static) -> Reply {
    let mut reply = Reply::new(
        StreamBody::new(events.map(|event| Ok(Frame::data(event.into())))).boxed_unsync(),
    );
    let headers = reply.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    reply
}
