//! The objects that C holds.
//!
//! A handle is a serial number in a pointer's clothes. None is used twice, so a stale one is an error and not a wild
//! access. A call keeps its objects alive, even if another thread frees their handles.

use crate::error::TinsmithError;
use rustc_hash::FxBuildHasher;
use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

type Objects = HashMap<usize, Arc<dyn Any + Send + Sync>, FxBuildHasher>;

static OBJECTS: Mutex<Objects> = Mutex::new(HashMap::with_hasher(FxBuildHasher));

/// What a handle stands for.
pub trait Object: Any + Send + Sync {
    /// What messages call it.
    const NOUN: &str;
}

/// Takes a lock, even if a panic has passed through it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn create<T: Object>(object: T) -> *mut T {
    /// Leaves the low bits clear, as in any other pointer, for bindings that keep tags there.
    const STEP: usize = 16;
    static NEXT: AtomicUsize = AtomicUsize::new(STEP);
    let number = NEXT.fetch_add(STEP, Ordering::Relaxed);
    lock(&OBJECTS).insert(number, Arc::new(object));
    std::ptr::without_provenance_mut(number)
}

pub fn get<T: Object>(handle: *const T) -> Result<Arc<T>, TinsmithError> {
    let object = lock(&OBJECTS).get(&handle.addr()).cloned();
    object.and_then(|object| object.downcast().ok()).ok_or_else(|| {
        let fault = if handle.is_null() { "null" } else { "freed, or of another kind" };
        TinsmithError::misuse(format!("the {}'s handle is {fault}", T::NOUN))
    })
}

pub fn free<T: Object>(handle: *const T) {
    // The object is dropped after the lock is released.
    if let Ok(_object) = get(handle) {
        lock(&OBJECTS).remove(&handle.addr());
    }
}

pub fn count() -> usize {
    lock(&OBJECTS).len()
}
