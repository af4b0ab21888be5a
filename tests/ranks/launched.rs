//! Jobs under a real `mpirun`, on this machine. Each test starts itself again as the ranks.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use flujo::core::{Group, SampleError};
use flujo::io::Checkpoint;
use flujo::prelude::*;

use crate::spread::assert_as_alone;
use crate::support::{Part, assert_same_density, bits, grouped, quick};

/// Shared memory and loopback only, and no spinning on a core that another rank needs.
const OPTIONS: &str = "--oversubscribe --bind-to none --timeout 120 --mca mpi_yield_when_idle 1 \
                       --mca plm isolated --mca oob_tcp_if_include lo --mca pml ob1 \
                       --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
                       --mca odls_base_sigkill_timeout 0";
const DONE: &str = "the job is done";

/// Runs the present test on some ranks, and returns what they print if they fail.
fn launch(ranks: usize, argument: &str) -> Result<(), String> {
    let mut command = Command::new("mpirun");
    command.args(OPTIONS.split_whitespace()).args(["-n", &ranks.to_string()]);
    command.arg(std::env::current_exe().unwrap()).args(["--nocapture", "--exact"]);
    command.arg(std::thread::current().name().unwrap()).env("ARGUMENT", argument);
    command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
    let output = command.output().expect("these tests need Open MPI's mpirun");
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!text.contains("time limit"), "the job hung: {text}");
    if !output.status.success() {
        return Err(text);
    }
    assert_eq!(text.matches(DONE).count(), ranks, "{text}");
    Ok(())
}

/// Does the job if this process is a rank, and says whether it is.
fn as_rank(job: impl FnOnce(Arc<dyn Group>, &str) -> Result<(), String>) -> bool {
    let is_rank = flujo::mpi::is_launched();
    if is_rank {
        flujo::mpi::run(|world| job(world, &std::env::var("ARGUMENT").unwrap()));
        println!("{DONE}");
    }
    is_rank
}

fn kill_this_process() {
    Command::new("sh").args(["-c", "kill -KILL $PPID"]).status().unwrap();
}

#[test]
fn two_and_three_ranks_give_what_one_process_does() {
    let job = |world: Arc<dyn Group>, _: &str| {
        for length in [0, 1, 502, 503, 504, 505, 100_000] {
            let message = |rank| Vec::from_iter((0..length * rank).map(|at| (at % 251) as u8));
            let all = Vec::from_iter((0..world.size()).map(message));
            assert!(world.all_gather(&message(world.rank())) == all);
        }

        let model = grouped(Part::WHOLE);
        for sampler in [Nuts::default(), quick()] {
            let fit = model.fitting(sampler.clone()).group(&*world).run().unwrap();
            let alone = model.fit(sampler.seed(fit.trace().run.seed.unwrap().0)).unwrap();
            assert!(bits(fit.trace()) == bits(alone.trace()));
            assert_eq!(fit.across(&*world).loo().unwrap(), alone.loo().unwrap());
        }
        assert_as_alone(&*world);

        if let Some(joined) = grouped(Part::of(&*world)).sharded(world).unwrap() {
            assert_same_density(&joined, &model);
        }
        Ok(())
    };
    if !as_rank(job) {
        [2, 3]
            .into_iter()
            .for_each(|ranks| launch(ranks, "").unwrap_or_else(|text| panic!("{text}")));
    }
}

#[test]
fn a_rank_that_fails_ends_the_job_with_a_message() {
    let job = |world: Arc<dyn Group>, fault: &str| {
        match (fault, world.rank()) {
            ("error", 1) | ("errors", _) => return Err("no such file".to_owned()),
            ("panic", 1) => panic!("a mistake"),
            ("return", 1) => return Ok(()),
            ("misuse", _) => {
                let own = grouped(Part::of(&*world));
                let joined = own.sharded(world.clone()).map_err(|error| error.to_string())?;
                world.all_gather(b"anything");
                drop(joined);
            }
            _ => {}
        }
        grouped(Part::WHOLE).fitting(quick()).group(&*world).run().unwrap();
        Ok(())
    };
    if as_rank(job) {
        return;
    }
    for (fault, message) in [
        ("error", "error on rank 1 of 2: no such file"),
        ("errors", "no such file"),
        ("panic", "error on rank 1 of 2: it panicked"),
        ("return", "rank 1 has finished, but rank 0 waits for it"),
        ("misuse", "rank 0 has used the group for something else"),
    ] {
        let text = launch(2, fault).unwrap_err();
        assert!(text.matches(message).count() == 1 && !text.contains(DONE), "{fault}: {text}");
    }
}

/// A group whose second rank is killed soon after the checkpoint has some draws.
struct Doomed {
    world: Arc<dyn Group>,
    folder: String,
    /// It looks once in so many exchanges.
    period: usize,
    exchanges: AtomicUsize,
}

impl Group for Doomed {
    fn rank(&self) -> usize {
        self.world.rank()
    }

    fn size(&self) -> usize {
        self.world.size()
    }

    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        if self.rank() == 1 && self.exchanges.fetch_add(1, SeqCst).is_multiple_of(self.period) {
            // However fast the machine, a checkpoint then falls due.
            std::thread::sleep(Duration::from_millis(5));
            if Checkpoint::read(&self.folder).is_ok_and(|trace| trace.draws() > 0) {
                kill_this_process();
            }
        }
        self.world.all_gather(bytes)
    }
}

/// The draws, on the ranks that get them.
fn long_run(
    world: Arc<dyn Group>,
    is_sharded: bool,
    folder: Option<&str>,
) -> Result<Option<Vec<u64>>, SampleError> {
    let model = match is_sharded {
        true => grouped(Part::of(&*world)).sharded(world.clone()).unwrap(),
        false => Some(grouped(Part::WHOLE)),
    };
    let Some(model) = model else { return Ok(None) };
    let mut fitting = model.fitting(quick().draws(if is_sharded { 500 } else { 5000 }).seed(1));
    if let Some(folder) = folder {
        fitting = fitting.checkpoint(folder).checkpoint_every(Duration::from_millis(4));
    }
    if !is_sharded && folder.is_some() {
        fitting = fitting.group(&*world);
    }
    Ok(Some(bits(fitting.run()?.trace())))
}

#[test]
fn a_killed_rank_ends_the_job_and_the_checkpoint_resumes_it() {
    let job = |world: Arc<dyn Group>, folder: &str| {
        let is_sharded = folder.ends_with("rows");
        if world.all_gather(&[u8::from(Checkpoint::read(folder).is_ok())])[0] == [0] {
            let (period, exchanges) = (if is_sharded { 500 } else { 1 }, 0.into());
            let doomed = Doomed { world, folder: folder.to_owned(), period, exchanges };
            return long_run(Arc::new(doomed), is_sharded, Some(folder))
                .map(drop)
                .map_err(|e| e.to_string());
        }
        let resumed = long_run(world.clone(), is_sharded, Some(folder)).unwrap();
        assert!(resumed == long_run(world, is_sharded, None).unwrap());
        Ok(())
    };
    if as_rank(job) {
        return;
    }
    for name in ["chains", "rows"] {
        let name = format!("ranks-{}-{name}", std::process::id());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let text = launch(2, folder.to_str().unwrap()).unwrap_err();
        assert!(text.contains("signal 9"), "{text}");
        assert!(Checkpoint::read(&folder).unwrap().run.partial.is_some());
        launch(2, folder.to_str().unwrap()).unwrap_or_else(|text| panic!("{text}"));
        std::fs::remove_dir_all(folder).unwrap();
    }
}
