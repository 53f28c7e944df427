//! Two edits of one text, as one.

use similar::{DiffTag, TextDiff};

/// `None` if they change the same line in different ways. Unlike Git's merge, it takes changes to neighbouring lines.
pub fn merged(base: &str, one: &str, other: &str) -> Option<String> {
    let mut edits: Vec<(usize, usize, String)> = Vec::new();
    for side in [one, other] {
        let new: Vec<&str> = side.split_inclusive('\n').collect();
        let old: Vec<&str> = base.split_inclusive('\n').collect();
        for (tag, from, to) in TextDiff::from_slices(&old, &new).ops().iter().map(|op| op.as_tag_tuple()) {
            match tag {
                DiffTag::Equal => {}
                _ if from.len() == to.len() => edits.extend(from.zip(to).map(|(at, n)| (at, at + 1, new[n].into()))),
                _ => edits.push((from.start, from.end, new[to].concat())),
            }
        }
    }
    edits.sort();
    edits.dedup();
    if edits.windows(2).any(|pair| pair[1].0 < pair[0].1 || (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1)) {
        return None;
    }
    let (lines, mut text, mut at) = (base.split_inclusive('\n').collect::<Vec<_>>(), String::new(), 0);
    for (start, end, new) in edits {
        text += &(lines[at..start].concat() + &new);
        at = end;
    }
    Some(text + &lines[at..].concat())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::merged;

    #[test]
    fn neighbours_merge_and_rivals_do_not() {
        assert_eq!(merged("a\r\nb\r\n", "A\r\nb\r\n", "a\r\nB\r\nc\r\n").as_deref(), Some("A\r\nB\r\nc\r\n"));
        assert_eq!(merged("a\nb\n", "A\nb\n", "Z\nb\n"), None);
        assert_eq!(merged("a\n", "a\nb\n", "a\nc\n"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_edit_merges_with_none_and_with_itself(base in "([abc]\n){0,8}", edit in "([abcd]\n){0,8}") {
            prop_assert_eq!(merged(&base, &edit, &base), Some(edit.clone()));
            prop_assert_eq!(merged(&base, &edit, &edit), Some(edit));
        }
    }
}
