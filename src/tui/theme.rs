//! Every style. They use the terminal's own colours, and each only stresses what the words already say.

use ratatui::style::{Color, Style};

pub struct Theme {
    pub plain: Style,
    pub strong: Style,
    pub faint: Style,
    pub key: Style,
    pub good: Style,
    pub warning: Style,
    pub bad: Style,
    pub held: Style,
    pub selected: Style,
    pub banner: Style,
}

impl Default for Theme {
    fn default() -> Self {
        let plain = Style::new();
        Self {
            plain,
            strong: plain.bold(),
            faint: plain.dim(),
            key: plain.fg(Color::Cyan).bold(),
            good: plain.fg(Color::Green),
            warning: plain.fg(Color::Yellow),
            bad: plain.fg(Color::Red).bold(),
            held: plain.fg(Color::Magenta).bold(),
            selected: plain.reversed(),
            banner: plain.fg(Color::Red).reversed().bold(),
        }
    }
}
