//! Exact results for reading and editing.

use serde_json::{Value, json};

use super::reader::MAX_DEPTH;
use super::*;

/// Each row is a file and what it must become; the wanted value is read from the latter.
fn assert_rewrites(rows: &[(&str, &str)]) {
    let wrong = rows.iter().filter_map(|(before, after)| {
        let result = rewrite(before, 0, &documents(after).unwrap()[0]);
        (result.as_deref() != Ok(after)).then(|| format!("{before:?} should become {after:?}, not {result:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn files_read_as_kubernetes_reads_them() {
    for (text, expected) in [
        ("[yes, No, on, y, 'y', yEs, ~, !!str 1]", json!([[true, false, true, true, "y", "yEs", null, "1"]])),
        ("[0644, 1_000, 0x1f, -0b11, 089, 1e3, 1.10]", json!([[420, 1000, 31, -3, 89, 1000, 1.1]])),
        ("[2024-01-02, 1.2.3, -inf, !!binary aGk=]", json!([["2024-01-02", "1.2.3", "-inf", "hi"]])),
        ("1: a\non: b\nk: 1\nk: 2\n", json!([{"1": "a", "true": "b", "k": 2}])),
        ("- &a {k: 1}\n- &b {k: 2, j: 2}\n- <<: [*a, *b]", json!([[{"k": 1}, {"k": 2, "j": 2}, {"k": 1, "j": 2}]])),
        ("\u{feff}---\r\n# none\r\n---\r\na: 1\r\n---\r\n", json!([{"a": 1}])),
        ("{\n\t\"a\":\t\"\\ud83d\\ude00\\/\"\n}", json!([{"a": "😀/"}])),
        ("a: |\n  b", json!([{"a": "b"}])),
    ] {
        assert_eq!(documents(text).map(Value::from), Ok(expected), "{text}");
    }
}

#[test]
fn errors_name_the_line_and_no_content() {
    for text in ["a: 1\nb: *hunter2", "a: 1\nb: hunter2: c", "a: 1\nb: {{ hunter2 }}"] {
        let error = documents(text).unwrap_err().to_string();
        assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn input_past_a_limit_is_refused_and_large_real_input_is_not() {
    let doubling: String = (1..40).map(|i| format!("- &a{i} [*a{0}, *a{0}]\n", i - 1)).collect();
    for text in ["#".repeat(MAX_FILE_BYTES + 1), "[".repeat(9999), "- ".repeat(9999), format!("- &a0 x\n{doubling}")] {
        assert!(documents(&text).unwrap_err().cause.contains("the limit of"));
    }
    assert_eq!(documents(&"---\na: 1\n".repeat(5000)).unwrap().len(), 5000);
    assert_eq!(
        documents(&format!("- &a {{k: v}}\n{}", "- *a\n".repeat(5000))).unwrap()[0].as_array().unwrap().len(),
        5001
    );
    let deepest = "- ".repeat(MAX_DEPTH);
    assert_rewrites(&[(&format!("{deepest}a"), &format!("{deepest}b"))]);
}

#[test]
fn a_changed_scalar_keeps_its_surroundings() {
    assert_rewrites(&[
        ("é: 1   # why\n\nb: 2", "é: 3   # why\n\nb: 2"),
        ("a: 'x'  # c\nb: \"x\" # d\n", "a: 'it''s'  # c\nb: \"z\" # d\n"),
        ("\u{feff}a: 1\r\n", "\u{feff}a: 2\r\nb:\r\n  c: 1\r\n"),
        ("a: !!str 1\n", "a: 2\n"),
        ("a: 1\na: 2\n", "a: 1\na: 3\n"),
        ("a: 1\n---\na: 1\n", "a: 2\n---\na: 1\n"),
        ("a: x # c\n", "a: |- # c\n  p\n  q\n"),
        ("a: | # c\n    p\n    \n    q\n\nb: 1\n", "a: | # c\n    p\n    \n    r\n\nb: 1\n"),
        ("a: >-\n  p\n  q\n", "a: >-\n  r\n"),
        ("a: 1\nb: |\n  p", "a: 2\nb: |\n  p"),
        ("b: |\n  p", "b: |-\n  p\nc: 1"),
    ]);
}

#[test]
fn block_collections_grow_and_shrink_in_the_files_habits() {
    assert_rewrites(&[
        ("a:\n    b: 1\n# end\n", "a:\n    b: 1\n    c:\n        d: 1\n# end\n"),
        ("a:\n  - 1\nenv: # c\n", "a:\n  - 1\nenv: # c\n  - name: A\n    value: b\n"),
        ("resources: {} # c\n", "resources: # c\n  limits:\n    cpu: 1\n"),
        ("a: # c\n  b: 1\nz: 1\n", "a: {} # c\nz: 1\n"),
        ("a:\n- 1\n", "a: []\n"),
        ("- a: 1\n  b: 2\n", "- b: 2\n"),
        ("- a: 1\n", "- b: 2\n"),
        ("- - 1\n", "- - 0\n  - 1\n"),
        ("- x\n-\n", "- a: 1\n  b: 2\n- 3\n"),
        ("l:\n# one\n- 1\n- 3\n", "l:\n- 0\n# one\n- 1\n- 2\n- 3\n"),
        ("- name: a\n- name: b # c\n  v: 1\n", "- name: b # c\n  v: 2\n"),
        ("a: 1\n# c\nb: 2", "a: 1\n# c"),
        ("# only this", "# only this\na: 1\n"),
        ("", "a: 1\n"),
    ]);
}

#[test]
fn flow_style_and_json_keep_their_layout() {
    assert_rewrites(&[
        ("a: { b: 1, c: 2 }\n", "a: { c: 2, d: [x, \"p,q\"] }\n"),
        ("a: [1,2,3]\n", "a: [0,1,3,4]\n"),
        ("a: {b, c: }\n", "a: {b: 1, c: 2 }\n"),
        ("a: [\n  1, # c\n  2,\n]\n", "a: [\n  1, # c\n  3,\n  4,\n]\n"),
        ("{\"a\":1}", "{\"a\":\"x\",\"b\":[1,2]}"),
        ("{\n\t\"a\": []\n}\n", "{\n\t\"a\": [\n\t\t1\n\t],\n\t\"b\": {\n\t\t\"c\": \"d\"\n\t}\n}\n"),
        ("{\n  \"a\": 1,\n  \"b\": 2\n}", "{\n  \"a\": 1\n}"),
    ]);
}

#[test]
fn a_change_does_not_travel_through_anchors() {
    assert_rewrites(&[
        ("a: &x {k: 1}\nb:\n  <<: *x\n", "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
        ("a: &x {k: 1}\nb: *x\nc: *x\n", "a: &x {k: 1}\nb:\n  k: 2\nc: *x\n"),
        ("a: &x 1\nb: *x\n", "a: &x 2\nb: 1\n"),
        ("a: &x {k: 1}\nb:\n  <<: *x\n", "a: &x {k: 2}\nb:\n  <<: *x\n  k: 1\n"),
        ("a: &x {k: 1, j: 2}\nb:\n  <<: *x\n", "a: &x {k: 1, j: 2}\nb:\n  j: 2\n"),
    ]);
    let error = rewrite("z: 0\na: &x 1\nb: *x\n", 0, &json!({"z": 0, "b": 1})).unwrap_err();
    assert!(error.cause.starts_with("line 2: the change removes the anchor &x"), "{error}");
}

#[test]
fn strings_are_quoted_only_when_a_reader_could_mistake_them() {
    for text in ["y", "no", "1_000", "0644", "1e3", "1.10", "2024-01-02", "true", "", "~", "*a", "1:30", "a: b", "\t"] {
        assert_eq!(to_text(&json!([text])), format!("- {}\n", json!(text)));
    }
    for text in ["nginx:1.27", "--flag=a,b", "500m", "1.2.3", "é", "http://a/#b"] {
        assert_eq!(to_text(&json!([text])), format!("- {text}\n"));
    }
}

#[test]
fn a_removed_document_takes_one_separator() {
    let text = "a: 1\n---\n# b\nb: 1\n---\nc: 1\n";
    for (index, rest) in ["# b\nb: 1\n---\nc: 1\n", "a: 1\n---\nc: 1\n", "a: 1\n---\n# b\nb: 1\n"].iter().enumerate() {
        assert_eq!(remove_document(text, index).unwrap(), *rest);
    }
    assert!(remove_document(text, 3).is_err());
}

#[test]
fn a_pointer_gives_its_line_or_its_nearest_ancestors() {
    let text = "z: 1\n---\na/b:\n- x\n- k: 1\n  j: 2\n";
    assert_eq!(["/a~1b/1/j", "/a~1b/1/none", "/none"].map(|pointer| line_of(text, 1, pointer)), [6, 5, 3].map(Some));
    assert_eq!(line_of(text, 2, ""), None);
}
