//! Encrypts the connection to PostgreSQL.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

/// Who may vouch for the server's certificate.
#[derive(Debug, PartialEq)]
pub(super) enum Trust {
    /// The certificate is not checked, as with libpq's `prefer` and `require`.
    Anyone,
    System,
    File(PathBuf),
}

pub(super) fn connector(trust: &Trust) -> Result<MakeRustlsConnect> {
    #[expect(deprecated, reason = "ring is the one provider that holdpoint builds")]
    let provider = crypto::ring::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(Error::store)?;
    let builder = match trust {
        Trust::Anyone => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms))),
        Trust::System => builder.with_root_certificates(roots(
            rustls_native_certs::load_native_certs(),
            "the system's store",
        )?),
        Trust::File(file) => builder.with_root_certificates(roots(
            rustls_native_certs::load_certs_from_paths(Some(file), None),
            &file.to_string_lossy(),
        )?),
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

fn roots(loaded: rustls_native_certs::CertificateResult, source: &str) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(loaded.certs);
    if roots.is_empty() {
        let cause = loaded.errors.first().map(|error| format!(": {error}"));
        return Err(Error::Invalid(format!(
            "{source} has no certificate to check the database's against{}",
            cause.unwrap_or_default()
        )));
    }
    Ok(roots)
}

/// Still checks that the server holds its certificate's key, which SCRAM's channel binding needs.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
