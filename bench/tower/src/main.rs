//! tower with the three policies that it has: retry, concurrency limit and timeout.
//! Prints a name and nanoseconds on each line.

use std::convert::Infallible;
use std::future::{ready, Ready};
use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;
use tower::limit::GlobalConcurrencyLimitLayer;
use tower::{service_fn, BoxError, Service, ServiceBuilder, ServiceExt};

const CALLS: u32 = 50_000;
const RUNS: usize = 201;

#[derive(Clone)]
struct Attempts(u32);

impl tower::retry::Policy<bool, u32, BoxError> for Attempts {
    type Future = Ready<Self>;

    fn retry(&self, _: &bool, result: Result<&u32, &BoxError>) -> Option<Self::Future> {
        (result.is_err() && self.0 > 1).then(|| ready(Attempts(self.0 - 1)))
    }

    fn clone_request(&self, request: &bool) -> Option<bool> {
        Some(*request)
    }
}

async fn call(suspends: bool) -> Result<u32, Infallible> {
    if suspends {
        tokio::task::yield_now().await;
    }
    Ok(black_box(1))
}

fn guarded(permits: Arc<Semaphore>) -> impl Service<bool, Response = u32, Error = BoxError> {
    ServiceBuilder::new()
        .retry(Attempts(3))
        .layer(GlobalConcurrencyLimitLayer::with_semaphore(permits))
        .timeout(Duration::from_secs(1))
        .service(service_fn(call))
}

/// The time of a call in each run, least first, on a runtime of one thread.
fn time<S: Service<bool>>(mut service: S, suspends: bool) -> [f64; RUNS] {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .expect("a runtime");
    let mut runs = [0.0; RUNS];
    runtime.block_on(async {
        for run in &mut runs {
            let began = Instant::now();
            for _ in 0..CALLS {
                if let Ok(ready) = service.ready().await {
                    assert!(ready.call(black_box(suspends)).await.is_ok());
                }
            }
            *run = began.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS);
        }
    });
    runs.sort_by(f64::total_cmp);
    runs
}

fn main() {
    let permits = Arc::new(Semaphore::new(64));
    for (name, suspends) in [("ready", false), ("suspends", true)] {
        println!("tower/bare/{name}\t{}", time(service_fn(call), suspends)[0]);
        let three = time(guarded(permits.clone()), suspends)[0];
        println!("tower/three/{name}\t{three}");
    }
    let threads = [permits.clone(), permits]
        .map(|shared| std::thread::spawn(move || time(guarded(shared), false)));
    let calls_per_ns: f64 = threads
        .into_iter()
        .map(|thread| 1.0 / thread.join().expect("a result")[RUNS / 2])
        .sum();
    println!("tower/two threads\t{}", 1.0 / calls_per_ns);
}
