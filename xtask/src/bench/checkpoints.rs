//! What a checkpoint, a time limit and draws on disk add to a fit.

use std::time::Duration;

use flujo::io::Checkpoint;
use flujo::ndarray::Array2;
use flujo::prelude::*;

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    for (rows, columns, groups) in [(8, 1, 8), (10_000, 10, 10), (4000, 2, 2000)] {
        println!("logistic regression, {rows} rows, {columns} columns and {groups} groups");
        let x = Array2::from_shape_vec((rows, columns), normals(rows * columns, 0))?;
        let y: Vec<_> = normals(rows, 1).iter().map(|&noise| f64::from(noise > 0.0)).collect();
        let group: Vec<_> = (0..rows).map(|row| row % groups).collect();
        let model = Model::build(|m| {
            let group = m.factor("group", &group);
            let scale = m.param("scale", LogNormal::new(-1.0, 0.2));
            let effect = m.param_over("effect", &group, Normal::new(0.0, scale));
            let beta = m.param_over("beta", columns, Normal::new(0.0, 1.0));
            let logit = effect.take(&group) + m.data("x", &x).dot(beta);
            m.observe("y", Bernoulli::from_logit(logit), &y);
        })?;
        let nuts = Nuts::default().seed(1).draws(1000).target_accept(0.8);
        let fitting = || model.fitting(&nuts).silent();
        let afresh = |bytes| -> Result<_> {
            let folder = tempfile::tempdir()?;
            Ok((fitting().checkpoint(&folder).memory(bytes).run()?, folder))
        };
        let fit = time("a plain fit", || fitting().run())?;
        time("with a time limit", || fitting().time_limit(Duration::from_secs(3600)).run())?;
        let (_, folder) = time("with a checkpoint", || afresh(usize::MAX))?;
        time("the finished run, again", || fitting().checkpoint(&folder).run())?;
        time("its draws alone", || Checkpoint::read(&folder))?;
        let (on_disk, _folder) = time("with the draws on disk", || afresh(0))?;
        time("a summary from memory", || Result::Ok(Summary::of(fit.trace())))?;
        time("a summary from disk", || Result::Ok(Summary::of(on_disk.trace())))?;
        time("keeping one scalar", || fitting().keep(["scale"]).run())?;
    }
    Ok(())
}
