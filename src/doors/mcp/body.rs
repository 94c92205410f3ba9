//! HTTP bodies of bounded size.

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

/// The whole body, or `None` if it is over `limit` bytes.
pub async fn read(mut body: Incoming, limit: usize) -> hyper::Result<Option<Vec<u8>>> {
    let Some(announced) = usize::try_from(body.size_hint().lower())
        .ok()
        .filter(|size| *size <= limit)
    else {
        return Ok(None);
    };
    let mut bytes = Vec::with_capacity(announced);
    while let Some(frame) = body.frame().await {
        bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
        if bytes.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(bytes))
}
