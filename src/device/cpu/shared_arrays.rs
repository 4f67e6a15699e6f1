//! `extern __shared__` arrays, the one piece of CUDA C that no macro can turn into C++.

use crate::codegen::is_identifier_char;

/// Turns each `extern __shared__ T name[]` into a pointer to the block's dynamic shared memory,
/// and keeps every line where it was.
pub(super) fn rewrite(text: &str) -> String {
    let mut rewritten = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find("extern") {
        let (before, after) = (&rest[..at], &rest[at + "extern".len()..]);
        rewritten += before;
        rest = after;
        let whole_word =
            !before.ends_with(is_identifier_char) && !after.starts_with(is_identifier_char);
        let end = after.find([';', '{', '"', '/']).unwrap_or(after.len());
        let shared =
            after[..end].contains("__shared__") || before.trim_end().ends_with("__shared__");
        match as_pointers(&after[..end]).filter(|_| whole_word && shared) {
            Some((pointers, used)) => {
                rewritten += &pointers;
                rest = &after[used..];
            }
            None => rewritten += "extern",
        }
    }
    rewritten + rest
}

/// Rewrites the declarators `a[], b[][8]` that follow a type, and says how much text they took.
fn as_pointers(declaration: &str) -> Option<(String, usize)> {
    let mut pointers = String::new();
    let mut rest = declaration;
    loop {
        let (head, tail) = rest.split_once('[')?;
        let head = head.trim_end_matches([' ', '\t']);
        let name = head.trim_end_matches(|c| is_identifier_char(c) || c == '#').len();
        let mut tail = tail.split_once(']')?.1;
        let inner = tail;
        while let Some(open) = tail.trim_start().strip_prefix('[') {
            tail = open.split_once(']')?.1;
        }
        let inner = &inner[..inner.len() - tail.len()];
        pointers += &format!(
            "{}(*const {}){inner} = cupric::DynamicShared()",
            &head[..name],
            &head[name..]
        );
        rest = tail;
        if !rest.trim_start().starts_with(',') {
            return Some((pointers, declaration.len() - rest.len()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::rewrite;

    #[test]
    fn only_extern_shared_arrays_change() {
        let pointer = |text: &str| text.replace('@', " = cupric::DynamicShared()");
        for (text, expected) in [
            ("extern __shared__ float s[];", " __shared__ float (*const s)@;"),
            ("__shared__ extern T s [ ][8];", "__shared__  T (*const s)[8]@;"),
            ("extern __shared__ int a[],\nb[];", " __shared__ int (*const a)@,\n(*const b)@;"),
            (
                "#define S extern __shared__ T s[]\nint x[2];",
                "#define S  __shared__ T (*const s)@\nint x[2];",
            ),
        ] {
            assert_eq!(rewrite(text), pointer(expected));
        }
        for text in [
            r#"extern "C" void f() { __shared__ int s[4]; }"#,
            "external __shared__ a[1];",
            "extern",
        ] {
            assert_eq!(rewrite(text), text);
        }
    }
}
