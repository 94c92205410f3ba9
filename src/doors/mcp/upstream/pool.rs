//! Connections to one HTTP server. A request is written to at most one of them.

use std::error::Error;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::service::Service;
use hyper::{HeaderMap, Method, Request, Response, Uri};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;

use super::Failure;
use crate::http::client_tls;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Under the five seconds after which common servers close an idle connection. A call that met such
/// a close would have an unknown outcome.
const IDLE_LIMIT: Duration = Duration::from_secs(4);

type Connection = SendRequest<Full<Bytes>>;

pub struct Pool {
    url: Uri,
    path: Uri,
    connector: TowerToHyperService<HttpsConnector<HttpConnector>>,
    /// Each with when its last response began.
    used: Mutex<Vec<(Connection, Instant)>>,
}

impl Pool {
    pub fn new(url: &Uri) -> Result<Self, Failure> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let tls = client_tls(url.scheme_str() == Some("https")).map_err(Failure::before_sending)?;
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let query = url
            .query()
            .map(|query| format!("?{query}"))
            .unwrap_or_default();
        Ok(Self {
            url: url.clone(),
            path: format!("{}{query}", url.path())
                .parse()
                .map_err(Failure::before_sending)?,
            connector: TowerToHyperService::new(connector),
            used: Mutex::default(),
        })
    }

    pub async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>, Failure> {
        let mut request = Request::new(Full::from(body));
        *request.method_mut() = method;
        *request.uri_mut() = self.path.clone();
        *request.headers_mut() = headers;
        loop {
            let (mut connection, is_new) = match self.take_idle() {
                Some(idle) => (idle, false),
                None => (Box::pin(self.connect()).await?, true),
            };
            let mut failure = match connection.try_send_request(request).await {
                Ok(response) => {
                    self.used.lock().push((connection, Instant::now()));
                    return Ok(response);
                }
                Err(failure) => failure,
            };
            // The request comes back only if no byte of it was written.
            match failure.take_message() {
                Some(unsent) if !is_new => request = unsent,
                Some(_) => return Err(Failure::before_sending(root_cause(failure.error()))),
                None => return Err(Failure::after_sending(root_cause(failure.error()))),
            }
        }
    }

    fn take_idle(&self) -> Option<Connection> {
        let (mut used, now) = (self.used.lock(), Instant::now());
        // One that is still streaming goes on until its response ends.
        used.retain(|(connection, since)| !connection.is_closed() && now - *since < IDLE_LIMIT);
        let idle = used
            .iter()
            .rposition(|(connection, _)| connection.is_ready())?;
        Some(used.swap_remove(idle).0)
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let connected =
            tokio::time::timeout(CONNECT_PATIENCE, self.connector.call(self.url.clone())).await;
        let stream = connected
            .map_err(|_| Failure::before_sending("connecting timed out"))?
            .map_err(|error| Failure::before_sending(root_cause(&*error)))?;
        let (connection, driver) = http1::handshake(stream)
            .await
            .map_err(Failure::before_sending)?;
        tokio::spawn(driver);
        Ok(connection)
    }
}

fn root_cause(error: &dyn Error) -> String {
    std::iter::successors(Some(error), |&error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
