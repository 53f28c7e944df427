//! Every style, read from theme files. Each only stresses what the words already say.

use std::collections::BTreeMap;

use ratatui::style::{Modifier, Style};
use toml::Spanned;

use crate::base::Result;
use crate::model::{at_offset, read_toml};

macro_rules! roles {
    ($($role:ident $field:ident,)*) => {
        /// What a text is, for those who make text and know no theme.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Role { $($role),* }

        #[derive(Clone, Default)]
        pub struct Theme { $(pub $field: Style),* }

        impl Theme {
            pub fn of(&self, role: Role) -> Style {
                match role { $(Role::$role => self.$field),* }
            }

            fn named(&mut self, name: &str) -> Option<&mut Style> {
                let role = [$((stringify!($field), Role::$role)),*].into_iter().find(|(known, _)| *known == name)?.1;
                Some(match role { $(Role::$role => &mut self.$field),* })
            }
        }
    };
}

roles! {
    Plain plain, Strong strong, Faint faint, Key key, Name name, Good good, Warning warning, Bad bad, Held held,
    Added added, Removed removed, Selected selected, Banner banner,
}

impl Theme {
    /// Each file, given by name and text, is laid over those before it.
    pub fn read(files: &[(String, String)]) -> Result<Self> {
        let mut theme = Self::default();
        for (file, text) in files {
            for (name, words) in read_toml::<BTreeMap<String, Spanned<String>>>(file, text)? {
                let fault = |problem: String| at_offset(file, text, words.span().start, &problem);
                let style = theme.named(&name).ok_or_else(|| fault(format!("there is no style {name}")))?;
                *style = words.get_ref().split_whitespace().try_fold(Style::new(), |style, word| {
                    let modifier = Modifier::from_name(&word.to_uppercase()).map(|found| style.add_modifier(found));
                    let colour = || word.parse().ok().map(|colour| style.fg(colour));
                    modifier.or_else(colour).ok_or_else(|| fault(format!("there is no colour {word}")))
                })?;
            }
        }
        Ok(theme)
    }
}
