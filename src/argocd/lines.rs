//! An answer of Argo CD or the warden that comes one JSON value to a line.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use reqwest::Response;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_util::io::StreamReader;

use super::api::chunks;
use crate::base::{Context, Error, Kind, Result};

type Reader = BufReader<StreamReader<BoxStream<'static, std::io::Result<Bytes>>, Bytes>>;

pub struct Lines(tokio::io::Lines<Reader>);

impl Lines {
    pub fn of(response: Response) -> Self {
        Self(BufReader::new(StreamReader::new(chunks(response))).lines())
    }

    /// An end is a broken connection too. It can be cancelled without losing a line.
    pub async fn next<T: DeserializeOwned>(&mut self, silence: Duration) -> Result<T> {
        let broke = |why: &str| Error::new(Kind::Unavailable, "the connection to Argo CD broke").details([why]);
        match tokio::time::timeout(silence, self.0.next_line()).await {
            Ok(Ok(Some(line))) => serde_json::from_str(&line).context("cannot read the answer"),
            Ok(Ok(None)) => Err(broke("it was closed")),
            Ok(Err(error)) => Err(broke(&error.to_string())),
            Err(_) => Err(broke("it fell silent")),
        }
    }
}
