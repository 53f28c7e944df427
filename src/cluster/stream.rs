//! Reading a list item by item as it arrives. Ten thousand Applications are 350 MB of JSON.

use std::fmt;
use std::io::{BufReader, Error as IoError};
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http_body_util::BodyExt;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::Cluster;
use super::request::Call;
use crate::base::Result;
use crate::model::App;

/// Items pass between threads this many at a time.
const BATCH: usize = 64;
const STALL: Duration = Duration::from_secs(60);

/// One object of a list or a watch.
pub trait Item: DeserializeOwned + Send + 'static {
    fn read(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl Item for Value {}

impl Item for App {
    fn read(text: &str) -> serde_json::Result<Self> {
        Self::read_or_unknown(text)
    }
}

/// Sends on the `items` or `rows` of an answer, and gives the rest of it.
struct Envelope<'a, T>(&'a mpsc::Sender<Vec<T>>);
struct Items<'a, T>(&'a mpsc::Sender<Vec<T>>);

impl<'de, T: Item> Visitor<'de> for Envelope<'_, T> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut rest = Value::Null;
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "items" | "rows" => map.next_value_seed(Items(self.0))?,
                key => rest[key] = map.next_value()?,
            }
        }
        Ok(rest)
    }
}

impl<'de, T: Item> DeserializeSeed<'de> for Items<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: Item> Visitor<'de> for Items<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("items")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        loop {
            let texts = std::iter::from_fn(|| items.next_element::<Box<RawValue>>().transpose()).take(BATCH);
            let batch =
                texts.map(|text| T::read(text?.get()).map_err(de::Error::custom)).collect::<Result<Vec<T>, _>>()?;
            let is_last = batch.len() < BATCH;
            self.0.blocking_send(batch).map_err(|_| de::Error::custom("nobody is waiting for it"))?;
            if is_last {
                return Ok(());
            }
        }
    }
}

/// Gives `each` the items, and then the rest of the answer.
pub async fn each_item<T: Item>(
    bytes: impl Stream<Item = std::io::Result<Bytes>> + Send + Unpin + 'static,
    mut each: impl FnMut(T),
) -> serde_json::Result<Value> {
    let (bytes, (sender, mut batches)) = (SyncIoBridge::new(StreamReader::new(bytes)), mpsc::channel(1));
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 18, bytes));
    let reading = tokio::task::spawn_blocking(move || json.deserialize_map(Envelope(&sender)));
    let stalled = |_| serde_json::Error::io(IoError::other("the list stalled"));
    while let Some(batch) = tokio::time::timeout(STALL, batches.recv()).await.map_err(stalled)? {
        batch.into_iter().for_each(&mut each);
    }
    reading.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

impl Cluster {
    pub(super) async fn stream<T: Item>(&self, call: Call<'_>, each: impl FnMut(T)) -> Result<Value> {
        each_item(self.open(&call).await?.into_data_stream().map_err(IoError::other), each).await.map_err(|error| {
            if error.is_data() {
                failed!("cannot read the list of {}: {error}", call.target.plural)
            } else {
                self.unreachable(&error.to_string())
            }
        })
    }
}
