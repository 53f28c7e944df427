//! The forms for holding and extending.

use clap::ValueEnum;

use super::canvas::{Canvas, Piece, error_lines};
use crate::ops::Verb;
use crate::tui::action::Action;
use crate::tui::form::{Field, Form};
use crate::tui::state::State;

pub fn draw(canvas: &mut Canvas, state: &State, form: &Form) {
    let theme = &state.theme;
    let mut hints = vec![(Action::Accept, "show the plan"), (Action::NextField, "next field")];
    hints.extend(form.text_box(form.focus).is_none().then_some((Action::Choose, "change")));
    hints.push((Action::Back, "cancel"));
    canvas.bottom(1).hints(state, &hints);
    canvas.bottom(1).rule("", theme.plain);
    super::parts::heading(canvas, &format!("{:?} {} in context {}", form.verb, state.names(&form.apps), state.context));
    for &field in form.fields() {
        let focused = field == form.focus;
        let label = |name: &str| {
            if focused { (theme.key, format!(" > {name:<11}")) } else { (theme.strong, format!("   {name:<11}")) }
        };
        let (name, help) = match field {
            Field::Length if form.verb == Verb::Extend => ("Add", "To the time left, such as 30m or 1h30m"),
            Field::Length => ("For", "Such as 30m or 1h30m"),
            Field::Reason => ("Reason", "Required: why, for whoever finds the hold"),
            Field::Ticket => ("Ticket", "Optional"),
            Field::Restore => ("Restore to", crate::model::hold::foreign::POLICIES),
            Field::Mode => {
                choice(canvas, label("Mode"), &form.mode);
                continue;
            }
            Field::OnExpiry => {
                choice(canvas, label("On expiry"), &form.on_expiry);
                continue;
            }
        };
        if let Some(text) = form.text_box(field) {
            canvas.field(label(name), text, focused);
        }
        explain(canvas, help);
    }
    canvas.skip(1);
    let mut lines = form.error.as_ref().map(|error| error_lines(theme, error)).unwrap_or_default();
    lines.extend(form.lost.iter().map(|edit| (theme.warning, format!(" Then makes this change: {}", edit.summary()))));
    canvas.lines(canvas.wrapped(&lines));
}

/// The words are those of the command line's flag.
fn choice<T: ValueEnum>(canvas: &mut Canvas, label: Piece, chosen: &T) {
    let (plain, chosen) = (canvas.theme.plain, chosen.to_possible_value());
    let options = T::value_variants().iter().filter_map(T::to_possible_value).map(|option| {
        (plain, format!("({}) {}   ", if Some(&option) == chosen.as_ref() { '*' } else { ' ' }, option.get_name()))
    });
    canvas.line([label].into_iter().chain(options));
    explain(canvas, &chosen.and_then(|chosen| chosen.get_help().map(ToString::to_string)).unwrap_or_default());
}

fn explain(canvas: &mut Canvas, help: &str) {
    canvas.line([(canvas.theme.faint, format!("{:14}{help}", ""))]);
}
