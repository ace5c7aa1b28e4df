//! Checks a plan against the code at its commit, before anyone is asked to approve it.

use std::collections::HashMap;

use crate::{
    plan::{Evidence, FileAction, Plan, PlannedFile},
    refusal::{Refusal, RefusalKind},
    text,
};

/// The problems named in one refusal. Each costs a search for near matches.
const MAX_PROBLEMS: usize = 20;

/// The first and the last line of a passage.
pub type Lines = (usize, usize);

/// The code that a plan is checked against.
pub struct Code<'a> {
    /// Every file, sorted.
    pub paths: &'a [&'a str],
    /// A file's text, or why it has none.
    pub text: &'a dyn Fn(&str) -> Result<String, String>,
    /// A link to a file, or to some of its lines.
    pub link: &'a dyn Fn(&str, Option<Lines>) -> String,
}

impl Code<'_> {
    fn has_file(&self, path: &str) -> bool {
        self.paths.binary_search(&path).is_ok()
    }

    fn files_under<'s>(&'s self, folder: &str) -> impl Iterator<Item = &'s str> {
        let prefix = format!("{folder}/");
        let start = self.paths.partition_point(|path| **path < *prefix);
        self.paths[start..]
            .iter()
            .copied()
            .take_while(move |path| path.starts_with(&prefix))
    }

    fn missing(&self, path: &str) -> String {
        match self.files_under(path).next() {
            Some(_) => format!("`{path}` is a folder; name its files one by one."),
            None => format!(
                "`{path}` does not exist.{}",
                suggest_paths(path, self.paths)
            ),
        }
    }
}

/// Returns the plan with its paths tidied, line numbers corrected and links added.
pub fn check(mut plan: Plan, code: &Code) -> Result<Plan, Refusal> {
    // An edited plan comes back with our links, which must not count against its size.
    for step in &mut plan.steps {
        step.files.iter_mut().for_each(|file| file.url = None);
        step.evidence
            .iter_mut()
            .for_each(|evidence| evidence.url = None);
    }
    plan.validate()?;
    plan.title = text::one_line(&plan.title, crate::limits::TITLE);
    let mut problems = Vec::new();
    // Whether a path exists once the steps so far are done, for the paths that they touch.
    let mut changed = HashMap::new();
    for (index, step) in plan.steps.iter_mut().enumerate() {
        let files = step
            .files
            .iter_mut()
            .map(|file| check_file(file, code, &mut changed));
        let quotes = step
            .evidence
            .iter_mut()
            .map(|evidence| check_evidence(evidence, code));
        let found = files
            .chain(quotes)
            .filter_map(Result::err)
            .map(|problem| format!("- Step {}: {problem}", index + 1));
        let room = MAX_PROBLEMS - problems.len();
        problems.extend(found.take(room));
    }
    if problems.is_empty() {
        return Ok(plan);
    }
    let message = format!(
        "The plan does not match the code, so it was not saved:\n{}",
        problems.join("\n")
    );
    Err(Refusal::new(
        RefusalKind::Invalid,
        "plan_check_failed",
        message,
    ))
}

fn check_file(
    file: &mut PlannedFile,
    code: &Code,
    changed: &mut HashMap<String, bool>,
) -> Result<(), String> {
    file.path = tidy_path(&file.path)?;
    let path = file.path.as_str();
    if path.is_empty() {
        return Err("a file has no path.".into());
    }
    let exists = |path: &str| {
        changed
            .get(path)
            .copied()
            .unwrap_or_else(|| code.has_file(path))
    };
    match (file.action, exists(path)) {
        (FileAction::Create, true) => {
            return Err(format!(
                "`{path}` already exists; use `modify` to change it."
            ));
        }
        (FileAction::Create, false) => {
            let holds_new_file = |(other, exists): (&String, &bool)| {
                *exists
                    && other
                        .strip_prefix(path)
                        .is_some_and(|rest| rest.starts_with('/'))
            };
            if code.files_under(path).any(exists) || changed.iter().any(holds_new_file) {
                return Err(format!(
                    "`{path}` is a folder, so no file can have that name."
                ));
            }
            if let Some(parent) = path
                .match_indices('/')
                .map(|(end, _)| &path[..end])
                .find(|parent| exists(parent))
            {
                return Err(format!(
                    "`{path}` cannot be created, because `{parent}` is a file."
                ));
            }
        }
        (_, false) if changed.contains_key(path) => {
            return Err(format!("`{path}` was deleted earlier in the plan."));
        }
        (_, false) => return Err(code.missing(path)),
        (FileAction::Modify | FileAction::Delete, true) => {}
    }
    changed.insert(path.into(), file.action != FileAction::Delete);
    file.url = code.has_file(path).then(|| (code.link)(path, None));
    Ok(())
}

fn check_evidence(evidence: &mut Evidence, code: &Code) -> Result<(), String> {
    evidence.path = tidy_path(&evidence.path)?;
    let path = evidence.path.as_str();
    if !code.has_file(path) {
        return Err(code.missing(path));
    }
    let quote: Vec<_> = evidence.quote.trim().lines().map(str::trim).collect();
    let Some(first) = quote.first() else {
        return Err(format!("the quote from `{path}` is empty."));
    };
    let content = (code.text)(path)?;
    let lines: Vec<_> = content.lines().map(str::trim).collect();
    let starts = lines
        .windows(quote.len())
        .zip(1..)
        .filter(|(window, _)| holds(window, &quote));
    let Some(line) = starts
        .map(|(_, line)| line)
        .min_by_key(|line: &usize| line.abs_diff(evidence.line))
    else {
        let shown = text::one_line(&evidence.quote, 120);
        return Err(format!(
            "the quote `{shown}` is not in `{path}`.{}",
            suggest_line(first, &lines)
        ));
    };
    evidence.url = Some((code.link)(path, Some((line, line + quote.len() - 1))));
    evidence.line = line;
    // `line` is that of the first line with text, so the quote must start there too.
    let blank_start = evidence.quote.len() - evidence.quote.trim_start().len();
    if let Some(last_break) = evidence.quote[..blank_start].rfind('\n') {
        evidence.quote.drain(..=last_break);
    }
    Ok(())
}

/// A quote may start and end inside a line. Indentation and line endings are not compared.
fn holds(lines: &[&str], quote: &[&str]) -> bool {
    match (lines, quote) {
        ([line], [only]) => line.contains(only),
        ([start, middle @ .., end], [first, inner @ .., last]) => {
            start.ends_with(first) && middle == inner && end.starts_with(last)
        }
        _ => false,
    }
}

/// A path relative to the repository's root, without `.` parts. The root itself is the empty path.
pub fn tidy_path(path: &str) -> Result<String, String> {
    let parts: Vec<_> = path
        .split('/')
        .filter(|part| !part.is_empty() && *part != ".")
        .collect();
    let shown = || text::one_line(path, 200);
    if path.len() > 4096 {
        Err(format!("`{}` is too long for a path.", shown()))
    } else if parts.contains(&"..") {
        Err(format!(
            "`{}` leads outside the repository; give a path relative to its root.",
            shown()
        ))
    } else if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        Err(format!(
            "`{}` is inside `.git`, which is not part of the code.",
            shown()
        ))
    } else {
        Ok(parts.join("/"))
    }
}

/// A sentence that names the files nearest to `wanted`, or nothing if none is near.
pub fn suggest_paths(wanted: &str, paths: &[&str]) -> String {
    // `x/mod.rs`, `x/index.ts` and `x/__init__.py` are other spellings of `x`.
    fn module(path: &str) -> &str {
        let stem = path
            .rsplit_once('.')
            .filter(|(_, end)| !end.contains('/'))
            .map_or(path, |(stem, _)| stem);
        ["/mod", "/index", "/__init__"]
            .iter()
            .find_map(|end| stem.strip_suffix(end))
            .unwrap_or(stem)
    }
    fn last_part(path: &str) -> &str {
        path.rsplit('/').next().unwrap_or(path)
    }
    let wanted = text::head(wanted, 300).to_lowercase();
    let score = |path: &str| {
        let path = path.to_lowercase();
        let name = last_part(module(&path));
        let wanted_name = last_part(module(&wanted));
        let name_score = strsim::jaro_winkler(name, wanted_name);
        (name_score > 0.8)
            .then(|| name_score + strsim::normalized_levenshtein(module(&path), module(&wanted)))
    };
    let mut near: Vec<_> = paths
        .iter()
        .filter_map(|path| Some((score(path)?, *path)))
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    match near
        .iter()
        .take(3)
        .map(|(_, path)| format!("`{path}`"))
        .collect::<Vec<_>>()
    {
        names if names.is_empty() => String::new(),
        names => format!(" Nearest: {}.", names.join(", ")),
    }
}

fn suggest_line(wanted: &str, lines: &[&str]) -> String {
    let score = |line: &str| strsim::sorensen_dice(text::head(wanted, 200), text::head(line, 200));
    let scored = lines
        .iter()
        .take(20_000)
        .zip(1..)
        .map(|(line, number)| (score(line), number, line));
    match scored
        .filter(|(score, ..)| *score > 0.3)
        .max_by(|a, b| a.0.total_cmp(&b.0))
    {
        Some((_, number, line)) => {
            format!(" Nearest is line {number}: `{}`", text::one_line(line, 200))
        }
        None => String::new(),
    }
}
