//! WASI preview 1, as wasi-libc uses it. A program reaches no file outside the folders that it is given, and no socket.

mod errno;
mod files;
mod guest;
mod paths;
mod process;

use crate::error::Error;
use crate::runtime::{Extern, HostFunction};
use cap_std::fs::Dir;
use errno::Errno;
use files::Descriptor;
use guest::Guest;
use std::cell::RefCell;
use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;
use wasmparser::{FuncType, ValType};

pub const MODULE_NAME: &str = "wasi_snapshot_preview1";

/// What one program sees of the system.
pub struct Wasi {
    arguments: Vec<Vec<u8>>,
    /// Each is `NAME=VALUE`.
    environment: Vec<Vec<u8>>,
    descriptors: Vec<Option<Descriptor>>,
}

impl Wasi {
    /// Starts with the standard streams of this process.
    pub fn new(arguments: Vec<Vec<u8>>, environment: Vec<Vec<u8>>) -> Self {
        let streams = [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()]
            .map(|stream| Some(Descriptor::new(stream.try_clone_to_owned().ok()?.into())));
        Self { arguments, environment, descriptors: streams.into() }
    }

    /// Lets the program reach what is below a folder, which it knows as `name`.
    pub fn grant(&mut self, folder: Dir, name: &str) {
        self.descriptors.push(Some(Descriptor::granted(folder, name)));
    }
}

macro_rules! value_type {
    (u32) => {
        ValType::I32
    };
    (u64) => {
        ValType::I64
    };
}

/// Each function is a method of [`Wasi`] that takes the guest's memory and these parameters, and gives an error number.
macro_rules! functions {
    ($($name:ident($($param:ident),*)),* $(,)?) => {
        fn function(wasi: Rc<RefCell<Wasi>>, name: &str) -> Option<HostFunction> {
            match name {
                $(stringify!($name) => {
                    let ty = FuncType::new([$(value_type!($param)),*], [ValType::I32]);
                    Some(HostFunction::new(ty, move |memory, slots| {
                        let _args = &mut slots.iter();
                        let outcome = wasi.borrow_mut().$name(&mut Guest(memory), $(*_args.next().unwrap_or(&0) as $param),*);
                        slots[0] = outcome.map_or_else(|Errno(number)| number.into(), |()| 0);
                        Ok(())
                    }))
                })*
                "proc_exit" => {
                    Some(HostFunction::new(FuncType::new([ValType::I32], []), |_, slots| Err(Error::Exit(slots[0] as u32))))
                }
                _ => None,
            }
        }
    };
}

functions! {
    args_get(u32, u32),
    args_sizes_get(u32, u32),
    environ_get(u32, u32),
    environ_sizes_get(u32, u32),
    clock_res_get(u32, u32),
    clock_time_get(u32, u64, u32),
    poll_oneoff(u32, u32, u32, u32),
    random_get(u32, u32),
    sched_yield(),
    fd_advise(u32, u64, u64, u32),
    fd_allocate(u32, u64, u64),
    fd_close(u32),
    fd_datasync(u32),
    fd_fdstat_get(u32, u32),
    fd_fdstat_set_flags(u32, u32),
    fd_fdstat_set_rights(u32, u64, u64),
    fd_filestat_get(u32, u32),
    fd_filestat_set_size(u32, u64),
    fd_filestat_set_times(u32, u64, u64, u32),
    fd_pread(u32, u32, u32, u64, u32),
    fd_prestat_dir_name(u32, u32, u32),
    fd_prestat_get(u32, u32),
    fd_pwrite(u32, u32, u32, u64, u32),
    fd_read(u32, u32, u32, u32),
    fd_readdir(u32, u32, u32, u64, u32),
    fd_renumber(u32, u32),
    fd_seek(u32, u64, u32, u32),
    fd_sync(u32),
    fd_tell(u32, u32),
    fd_write(u32, u32, u32, u32),
    path_create_directory(u32, u32, u32),
    path_filestat_get(u32, u32, u32, u32, u32),
    path_filestat_set_times(u32, u32, u32, u32, u64, u64, u32),
    path_link(u32, u32, u32, u32, u32, u32, u32),
    path_open(u32, u32, u32, u32, u32, u64, u64, u32, u32),
    path_readlink(u32, u32, u32, u32, u32, u32),
    path_remove_directory(u32, u32, u32),
    path_rename(u32, u32, u32, u32, u32, u32),
    path_symlink(u32, u32, u32, u32, u32),
    path_unlink_file(u32, u32, u32),
    sock_accept(u32, u32, u32),
    sock_recv(u32, u32, u32, u32, u32, u32),
    sock_send(u32, u32, u32, u32, u32),
    sock_shutdown(u32, u32),
}

/// Finds a module's imports among WASI's functions.
pub fn imports(wasi: Wasi) -> impl Fn(&str, &str) -> Option<Extern> {
    let wasi = Rc::new(RefCell::new(wasi));
    move |module, name| {
        function(wasi.clone(), name).filter(|_| module == MODULE_NAME).map(|function| Extern::Host(function.into()))
    }
}
