//! Which certificates an HTTPS server may show: those that the system trusts, and the user's own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::text::Text;

/// Variables that name further certificates. The first is ignored by macOS and Windows, and the
/// second is how a GitLab runner hands a job its server's CA.
const FILE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "CI_SERVER_TLS_CA_FILE"];

/// The system's verifier, which also accepts a server that shows one of the user's certificates
/// itself.
#[derive(Debug)]
struct OwnCertificates {
    system: Verifier,
    own: Vec<CertificateDer<'static>>,
}

/// The TLS settings that trust `ca_file` beside the system's certificates.
pub fn trusting(ca_file: Option<&Path>) -> Result<ClientConfig> {
    let mut own = Vec::new();
    if let Some(file) = ca_file {
        own = read(file).with_context(|| {
            format!("`network.ca_file` (SECONDLOOK_CA_FILE) names {}", file.display())
        })?;
    }
    // These are meant for other programs too, so what we cannot use of them is no error.
    let named = FILE_VARIABLES.into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    own.extend(named.filter_map(|file| read(&file).ok()).flatten());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let system = Verifier::new_with_extra_roots(own.clone(), Arc::clone(&provider))
        .context("cannot set up HTTPS; install CA certificates or set SECONDLOOK_CA_FILE")?;
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(OwnCertificates { system, own }))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

fn read(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = std::fs::read(file).context("it cannot be read")?;
    let text = Text::decode(&bytes);
    let pem = text.as_ref().map_or("", Text::as_str);
    let mut found = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<Vec<_>, _>>()
        .context("its PEM is damaged")?;
    found.retain(|certificate| webpki::anchor_from_trusted_cert(certificate).is_ok());
    ensure!(!found.is_empty(), "it holds no certificate in PEM format");
    Ok(found)
}

impl ServerCertVerifier for OwnCertificates {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.system.verify_server_cert(shown, intermediates, name, ocsp_response, now) {
            // `openssl req -x509` marks a certificate as a CA. Its dates are checked before that.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
                    && self.own.contains(shown) =>
            {
                check_name(shown, name).map(|()| ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}

/// One that lists no host, as is OpenSSL's default, serves any. As a trusted CA it could issue
/// itself a certificate for any host anyway.
fn check_name(shown: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    match rustls::client::verify_server_name(&ParsedCertificate::try_from(shown)?, name) {
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) if presented.is_empty() => Ok(()),
        outcome => outcome,
    }
}
