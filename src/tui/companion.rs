//! A program that runs beside the TUI, with a pane and keys of its own.

use crossterm::event::KeyEvent;
use tokio::sync::{mpsc, watch};

use super::action::{ACTIONS, About};
use super::keymap;
use crate::base::Result;
use crate::ops::Session;

pub struct Companion {
    /// Shown in the header.
    pub badge: String,
    /// It says what to press, so the screen does not.
    pub leads: bool,
    /// A few lines, wrapped and always visible. The TUI ends with 0 when their sender is dropped.
    pub pane: watch::Receiver<Vec<String>>,
    /// Each key, spelled as in a keymap, with its hint. They work everywhere, before the keymap's.
    pub keys: Vec<(String, String)>,
    /// Gets the index of each of `keys` that is pressed.
    pub pressed: mpsc::UnboundedSender<usize>,
}

/// What the screen knows of it.
#[derive(Clone, Default)]
pub struct Pane {
    pub badge: String,
    pub leads: bool,
    pub lines: Vec<String>,
    pub hints: Vec<(String, String)>,
    pub keys: Vec<KeyEvent>,
}

impl Companion {
    pub(super) fn pane(&self) -> Result<Pane> {
        let key = |(key, _): &(String, String)| keymap::parse(key).ok_or_else(|| failed!("there is no key {key}"));
        let keys = self.keys.iter().map(key).collect::<Result<_>>()?;
        Ok(Pane {
            badge: self.badge.clone(),
            leads: self.leads,
            lines: self.pane.borrow().clone(),
            hints: self.keys.clone(),
            keys,
        })
    }
}

/// The pane's next lines, or `None` once they have ended. With no companion, it waits for ever.
pub(super) async fn news(companion: &mut Option<Companion>) -> Option<Vec<String>> {
    let Some(Companion { pane, .. }) = companion else { return std::future::pending().await };
    pane.changed().await.ok()?;
    Some(pane.borrow_and_update().clone())
}

/// Gives what puts the user's own key in place of each `{action}` of a text.
pub fn key_namer(session: &Session) -> Result<impl Fn(&str) -> String + use<>> {
    let (keymap, _) = super::settings::of_user(session)?;
    let name =
        move |text: String, about: &About| text.replace(&format!("{{{}}}", about.name), &keymap.key(about.action));
    Ok(move |text: &str| ACTIONS.iter().fold(text.to_owned(), &name))
}
