//! Paths into a spec, such as `roles.web.replicas` or `machines."db.example.net".cost`.

/// Why a text is no path, or no `PATH=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("expected keys joined by dots, such as roles.web.replicas; quote a key that has dots")]
    Malformed,
    #[error("expected PATH=VALUE, such as roles.web.replicas=3")]
    NoValue,
}

/// The keys of a path such as `roles.web.replicas`. A key that has dots is quoted.
pub fn parse_path(text: &str) -> Result<Vec<String>, PathError> {
    match split_path(text)? {
        (path, "") => Ok(path),
        _ => Err(PathError::Malformed),
    }
}

/// The path that `text` starts with, and what follows it.
pub(crate) fn split_path(mut text: &str) -> Result<(Vec<String>, &str), PathError> {
    let mut path = Vec::new();
    loop {
        let (key, rest) = split_key(text)?;
        path.push(key);
        match rest.strip_prefix('.') {
            Some(rest) => text = rest,
            None => return Ok((path, rest)),
        }
    }
}

/// Within quotes, a doubled quote stands for one.
fn split_key(text: &str) -> Result<(String, &str), PathError> {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let (key, rest) = text.split_at(text.find(['.', '=']).unwrap_or(text.len()));
        return if key.trim().is_empty() { Err(PathError::Malformed) } else { Ok((key.trim().into(), rest)) };
    };
    let (mut parts, mut rest) = (Vec::new(), text);
    while let Some(inside) = rest.strip_prefix(quote) {
        let (part, after) = inside.split_once(quote).ok_or(PathError::OpenQuote)?;
        parts.push(part);
        rest = after;
    }
    Ok((parts.join(&quote.to_string()), rest))
}

/// The inverse of [`parse_path`].
pub fn show_path(path: &[impl AsRef<str>]) -> String {
    let show = |key: &str| match key.is_empty() || key.trim() != key || key.contains(['.', '=', '"', '\'']) {
        true => format!("\"{}\"", key.replace('"', "\"\"")),
        false => key.to_string(),
    };
    path.iter().map(|key| show(key.as_ref())).collect::<Vec<_>>().join(".")
}

/// Whether `name` fits a pattern in which `*` stands for any text.
pub fn fits_pattern(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(prefix).and_then(|name| name.strip_suffix(suffix));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}
