//! Runs analyses, and holds their results to `expected.txt`.

mod course;
mod data;
mod expected;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Instant;

pub(crate) use course::Course;

use crate::Result;
use data::{Source, Unavailable};

/// An id, a subject and the code.
pub(crate) type Analysis = (&'static str, &'static str, fn(&mut Course) -> Result);

const USAGE: &str = "the arguments are [--data DIR] [--output DIR] [ID...]";

#[derive(Debug, PartialEq)]
enum Verdict {
    /// With the number of stated results, all of which were met.
    Passed(usize),
    /// It ran without the data of some stated results, and met the others.
    Partial(String),
    Skipped(String),
    Failed(String),
}

pub(crate) fn run(analyses: &[Analysis], mut words: impl Iterator<Item = String>) -> Result {
    let mut output = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/course");
    let (mut folder, mut chosen) = (None, Vec::new());
    while let Some(word) = words.next() {
        match word.as_str() {
            "--data" => folder = Some(PathBuf::from(words.next().ok_or(USAGE)?)),
            "--output" => output = words.next().ok_or(USAGE)?.into(),
            id => match analyses.iter().find(|analysis| analysis.0.eq_ignore_ascii_case(id)) {
                Some(analysis) => chosen.push(*analysis),
                None => Err(format!("`{id}` is none of W1 to W17 and G1 to G11; {USAGE}"))?,
            },
        }
    }
    if let Some(folder) = folder.as_ref().filter(|folder| !folder.is_dir()) {
        Err(format!("{} is not a folder", folder.display()))?;
    }
    std::fs::create_dir_all(&output)?;

    let is_verbose = !chosen.is_empty();
    let (mut failed, mut unchecked) = (Vec::new(), 0);
    for &analysis in if is_verbose { &chosen } else { analyses } {
        let ((id, subject, _), start) = (analysis, Instant::now());
        let mut course = Course::new(Source::new(folder.clone()));
        let mut verdict = judge(analysis, &mut course);
        let seconds = start.elapsed().as_secs_f64();
        if let Err(error) = course.write(&output, id) {
            verdict = Verdict::Failed(error.to_string());
        }
        if is_verbose {
            println!("{}", course.account());
        }
        println!("{id:<3} {subject:<29} {seconds:>5.2} s  {verdict}");
        match verdict {
            Verdict::Passed(_) => {}
            Verdict::Failed(_) => failed.push(id),
            _ => unchecked += 1,
        }
    }
    println!("The figures and the results are in {}.", output.display());
    if unchecked > 0 {
        println!("{unchecked} could not be checked in full without `--data DIR`.");
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("{} failed", failed.join(", ")).into()) }
}

fn judge((id, _, run): Analysis, course: &mut Course) -> Verdict {
    match run(course) {
        Err(error) if error.is::<Unavailable>() => return Verdict::Skipped(error.to_string()),
        Err(error) => return Verdict::Failed(error.to_string().replace('\n', " ")),
        Ok(()) => {}
    }
    let stated = match expected::of(id) {
        Ok(stated) => stated,
        Err(error) => return Verdict::Failed(error.to_string()),
    };
    let (mut met, mut misses) = (0, Vec::new());
    for expectation in &stated {
        match course.result(expectation.name).map(|found| expectation.check(found)) {
            Some(Ok(())) => met += 1,
            Some(Err(miss)) => misses.push(miss),
            None if course.gap().is_some() => {}
            None => misses.push(format!("`{}` was not reported", expectation.name)),
        }
    }
    match course.gap() {
        _ if !misses.is_empty() => Verdict::Failed(misses.join("; ")),
        Some(gap) => Verdict::Partial(format!("{gap}; {met} of {} results checked", stated.len())),
        None => Verdict::Passed(met),
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed(count) => write!(out, "ok ({count} checked)"),
            Self::Partial(gap) => write!(out, "partial: {gap}"),
            Self::Skipped(reason) => write!(out, "skipped: {reason}"),
            Self::Failed(misses) => write!(out, "FAILED: {misses}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ANALYSES;

    #[test]
    fn without_a_folder_each_analysis_passes_or_says_what_it_lacks() {
        // G6 takes as long as all the others together, and the workspace's tests have its model.
        for analysis @ (id, ..) in ANALYSES.into_iter().filter(|analysis| analysis.0 != "G6") {
            let mut course = Course::new(Source::new(None));
            let verdict = judge(analysis, &mut course);
            let is_right = match id {
                "W14" | "W17" | "G9" | "G10" | "G11" => matches!(verdict, Verdict::Skipped(_)),
                "W1" | "W10" | "G3" | "G4" | "G7" => matches!(verdict, Verdict::Partial(_)),
                _ => matches!(verdict, Verdict::Passed(1..)),
            };
            assert!(is_right, "{id}: {verdict}");
            for (name, figure) in course.figures() {
                assert!(figure.to_svg().is_ok(), "{id}: {name}");
            }
        }
    }

    #[test]
    fn a_folder_that_lacks_a_file_fails_even_if_a_copy_is_bundled() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("course");
        for analysis in ANALYSES.into_iter().filter(|one| ["W14", "G3", "G8"].contains(&one.0)) {
            let verdict = judge(analysis, &mut Course::new(Source::new(Some(folder.clone()))));
            assert!(matches!(verdict, Verdict::Failed(_)), "{verdict}");
        }
    }

    #[test]
    fn a_wrong_result_and_an_absent_one_are_named() {
        let wrong: Analysis = ("W6", "", |course| {
            course.value("entropy at 0.5", 0.693148);
            Ok(())
        });
        let line = judge(wrong, &mut Course::new(Source::new(None))).to_string();
        assert!(line.starts_with("FAILED: `entropy at 0.5` is 0.693148"), "{line}");
        assert!(line.contains("`rate` was not reported"), "{line}");
    }
}
