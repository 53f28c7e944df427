//! Typed input: a text box, and the forms for holding and extending.

use crossterm::event::Event;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::job::Job;
use crate::base::{Error, Kind, clean, duration, printable};
use crate::model::{
    AppId, Change, LONGEST_REASON, LONGEST_TICKET, OnExpiry, Restore, Terms, Wanted, checked_text, foreign,
};
use crate::ops::Verb;

#[derive(Clone)]
pub struct TextBox {
    pub area: TextArea<'static>,
    many_lines: bool,
}

impl Default for TextBox {
    fn default() -> Self {
        Self::line("")
    }
}

impl TextBox {
    pub fn line(text: &str) -> Self {
        let mut area = TextArea::from([clean(text)]);
        area.move_cursor(CursorMove::End);
        Self { area, many_lines: false }
    }

    pub fn lines(text: &str) -> Self {
        let mut area = TextArea::from(text.lines().map(clean));
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.move_cursor(CursorMove::End);
        Self { area, many_lines: true }
    }

    /// The lines as they are, with the cursor on line `at`.
    pub fn source<'a>(lines: impl Iterator<Item = &'a str>, at: usize) -> Self {
        let mut area = TextArea::from_iter(lines);
        area.set_wrap_mode(WrapMode::Glyph);
        area.set_tab_length(2);
        area.set_line_number_style(ratatui::style::Style::new().dim());
        area.move_cursor(CursorMove::Jump(at.saturating_sub(1).try_into().unwrap_or(u16::MAX), u16::MAX));
        Self { area, many_lines: true }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn edit(&mut self, event: Event) {
        match event {
            Event::Paste(text) => {
                let plain = |line: &str| {
                    line.chars().map(|c| if c == '\t' && self.many_lines { c } else { printable(c) }).collect()
                };
                let lines: Vec<String> = text.replace("\r\n", "\n").split(['\r', '\n']).map(plain).collect();
                self.area.insert_str(lines.join(if self.many_lines { "\n" } else { " " }));
            }
            // As in a shell.
            Event::Key(key) if !self.many_lines && key == KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL) => {
                self.area.delete_line_by_head();
            }
            Event::Key(key) if key.code.as_char().is_none_or(|c| printable(c) == c) => {
                self.area.input(key);
                if !self.many_lines && self.area.lines().len() > 1 {
                    self.area.undo();
                }
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Length,
    Reason,
    Ticket,
    Restore,
    Mode,
    OnExpiry,
}

pub struct Form {
    /// Hold or Extend.
    pub verb: Verb,
    pub apps: Vec<AppId>,
    pub focus: Field,
    /// In the order of the fields.
    texts: [TextBox; 4],
    pub mode: Wanted,
    pub on_expiry: OnExpiry,
    pub error: Option<Error>,
    /// Hand edits to apply again.
    pub lost: Vec<Change>,
    /// Planning has said that it takes over a pause whose old policy is not known.
    asks_policy: bool,
}

impl Form {
    /// The reason has the focus: it is the one field with no default.
    pub fn new(verb: Verb, apps: Vec<AppId>) -> Self {
        let texts = ["30m", "", "", ""].map(TextBox::line);
        let (mode, on_expiry, error, lost) = Default::default();
        Self { verb, apps, focus: Field::Reason, texts, mode, on_expiry, error, lost, asks_policy: false }
    }

    pub fn reopened(self) -> Self {
        let focus = if self.focus == Field::Restore { Field::Reason } else { self.focus };
        Self { error: None, asks_policy: false, focus, ..self }
    }

    /// Takes the reason why no Plan came of it.
    pub fn refused(&mut self, mut error: Error) {
        if error.kind == Kind::NeedsPolicy {
            (self.asks_policy, self.focus) = (true, Field::Restore);
            error = error.hint("say above what release should bring back");
        }
        self.error = Some(error);
    }

    pub fn fields(&self) -> &'static [Field] {
        match self.verb {
            Verb::Hold if self.asks_policy => {
                &[Field::Length, Field::Reason, Field::Ticket, Field::Restore, Field::Mode, Field::OnExpiry]
            }
            Verb::Hold => &[Field::Length, Field::Reason, Field::Ticket, Field::Mode, Field::OnExpiry],
            _ => &[Field::Length, Field::Reason],
        }
    }

    /// `None` for a choice.
    pub fn text_box(&self, field: Field) -> Option<&TextBox> {
        self.texts.get(field as usize)
    }

    pub fn edit(&mut self, event: Event) {
        if let Some(text) = self.texts.get_mut(self.focus as usize) {
            text.edit(event);
        }
    }

    pub fn step(&mut self, by: isize) {
        let fields = self.fields();
        let at = fields.iter().position(|field| *field == self.focus).unwrap_or(0);
        self.focus = fields[(at as isize + by).rem_euclid(fields.len() as isize) as usize];
    }

    pub fn choose(&mut self) {
        match (self.focus, self.mode, self.on_expiry) {
            (Field::Mode, Wanted::Auto, _) => self.mode = Wanted::Sync,
            (Field::Mode, Wanted::Sync, _) => self.mode = Wanted::Reconcile,
            (Field::Mode, Wanted::Reconcile, _) => self.mode = Wanted::Auto,
            (Field::OnExpiry, _, OnExpiry::Safe) => self.on_expiry = OnExpiry::Remind,
            (Field::OnExpiry, _, OnExpiry::Remind) => self.on_expiry = OnExpiry::Safe,
            _ => {}
        }
    }

    /// `None` if a field is wrong. That field then has the focus, and `error` says why.
    pub fn submit(&mut self) -> Option<Job> {
        self.error = None;
        self.job().map_err(|(field, error)| (self.focus, self.error) = (field, Some(error))).ok()
    }

    fn job(&self) -> Result<Job, (Field, Error)> {
        let [length, reason, ticket, policy] = self.texts.each_ref().map(TextBox::text);
        let length = duration::parse(length.trim()).map_err(|error| (Field::Length, error))?;
        let reason = checked_text("reason", &reason, LONGEST_REASON).map_err(|error| (Field::Reason, error))?;
        let ticket = (!ticket.trim().is_empty()).then(|| checked_text("ticket", &ticket, LONGEST_TICKET));
        let ticket = ticket.transpose().map_err(|error| (Field::Ticket, error))?;
        let unknown = || failed!("release needs a policy to bring back").hint(format!("write {}", foreign::POLICIES));
        let restore = self
            .asks_policy
            .then(|| foreign::parse_policy(&policy).map(|automated| Restore { automated }).ok_or_else(unknown));
        let restore = restore.transpose().map_err(|error| (Field::Restore, error))?;
        let Self { mode, on_expiry, .. } = *self;
        let job = match self.verb {
            Verb::Hold => Job::Hold(Terms { length, reason, ticket, mode, on_expiry, restore, alone: false }),
            _ => Job::Extend { length, reason },
        };
        Ok(if self.lost.is_empty() { job } else { Job::Reapply(Box::new(job), self.lost.clone()) })
    }
}
