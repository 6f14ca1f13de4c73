//! AWS keys that a program prints, or that a container's agent hands out.

use std::process::Command;
use std::time::SystemTime;

use async_trait::async_trait;
use object_store::aws::AwsCredential;
use object_store::client::HttpRequestBody;
use serde::Deserialize;

use super::profile::Profile;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::environment::variable;
use crate::storage::remote::errors;
use crate::storage::remote::renewing::{KeySource, is_installed, output_of};
use crate::storage::remote::transport::{Connector, Transport, client_options};

type Fetched = (AwsCredential, Option<SystemTime>);

/// A profile's `credential_process`, or AWS's command line.
pub(super) struct Program {
    /// Never empty.
    words: Vec<String>,
    /// For messages. A user's own command can hold secrets.
    name: String,
}

/// The address in `AWS_CONTAINER_CREDENTIALS_FULL_URI`.
pub(super) struct Container {
    url: String,
    transport: Transport,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    version: Option<u64>,
    access_key_id: String,
    secret_access_key: String,
    #[serde(alias = "Token")]
    session_token: Option<String>,
    expiration: Option<String>,
}

impl Program {
    pub fn of(profile: &Profile) -> Result<Option<Self>> {
        if let Some(entry) = profile.sign_in() {
            return Self::command_line(&profile.name, entry).map(Some);
        }
        let Some(line) = profile.get("credential_process") else { return Ok(None) };
        let name = format!("the credential_process of the AWS profile {:?}", profile.name);
        match shlex::split(line) {
            Some(words) if !words.is_empty() => Ok(Some(Self { words, name })),
            _ => Err(Error::argument(format!("{name} is no command (close its quotes)"))),
        }
    }

    fn command_line(profile: &str, entry: &str) -> Result<Self> {
        let words = ["aws", "configure", "export-credentials", "--profile", profile];
        let line = shlex::try_join(words).unwrap_or_default();
        // Going on would quietly use the machine's own role instead.
        if !is_installed("aws") {
            let cure =
                format!("put it on PATH, or set the variables that `{line} --format env` prints");
            let message = format!(
                "the AWS profile gets its keys by {entry}, which takes the aws program ({cure})"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(Self { words: words.map(String::from).into(), name: format!("`{line}`") })
    }
}

#[async_trait]
impl KeySource for Program {
    type Credential = AwsCredential;

    fn name(&self) -> String {
        self.name.clone()
    }

    async fn fetch(&self) -> Result<Fetched> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        parse(&output_of(command).await?)
    }
}

impl Container {
    pub fn new(url: &str, connector: &Connector) -> Result<Self> {
        let mut connector = connector.clone();
        // Renewing has retries of its own.
        connector.retries = 0;
        let transport = connector.transport(&client_options()).map_err(errors::of_store)?;
        Ok(Self { url: url.into(), transport })
    }
}

#[async_trait]
impl KeySource for Container {
    type Credential = AwsCredential;

    fn name(&self) -> String {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI".into()
    }

    async fn fetch(&self) -> Result<Fetched> {
        let mut request = http::Request::get(&self.url);
        if let Some(token) = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") {
            request = request.header(http::header::AUTHORIZATION, token);
        }
        let request = request.body(HttpRequestBody::empty()).ok();
        let request = request.filter(|request| request.uri().scheme().is_some());
        let request = request.ok_or_else(|| Error::argument("it is no URL"))?;
        let body = self.transport.send(request).await?.into_body().bytes().await;
        parse(&body.map_err(|error| errors::of_connection(&error))?)
    }
}

fn parse(json: &[u8]) -> Result<Fetched> {
    let malformed =
        || Error::data("its answer is not JSON of Version 1 with AccessKeyId and SecretAccessKey");
    let answer: Answer = serde_json::from_slice(json).map_err(|_| malformed())?;
    if answer.version.is_some_and(|version| version != 1) {
        return Err(malformed());
    }
    let end = answer.expiration.as_deref().map(chrono::DateTime::parse_from_rfc3339).transpose();
    let end = end.map_err(|_| Error::data("its Expiration is not a time with a zone"))?;
    let credential = AwsCredential {
        key_id: answer.access_key_id,
        secret_key: answer.secret_access_key,
        token: answer.session_token.filter(|token| !token.is_empty()),
    };
    Ok((credential, end.map(SystemTime::from)))
}
