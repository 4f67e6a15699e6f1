//! The few functions of MPI that cupric calls, under each of its three ABIs. They differ in the type of a handle, which
//! is an `int` in MPICH and a pointer otherwise, and in the values of the constants.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use crate::device::Library;
use crate::error::{Result, bail};

/// More than an `MPI_Status` takes in any ABI. cupric reads none of its fields.
type Status = [u64; 8];
const MAX_ERROR_STRING: usize = 512;

/// A communicator, a datatype or a request.
pub(super) trait Handle: Copy + Default + Send + 'static {
    fn from_bits(bits: usize) -> Self;
}

impl Handle for c_int {
    fn from_bits(bits: usize) -> Self {
        bits as Self
    }
}

impl Handle for usize {
    fn from_bits(bits: usize) -> Self {
        bits
    }
}

#[derive(Clone, Copy)]
pub(super) struct Constants {
    pub has_pointer_handles: bool,
    pub comm_world: usize,
    byte: usize,
    info_null: usize,
    errors_return: usize,
    any_source: c_int,
    comm_type_shared: c_int,
    thread_serialized: c_int,
}

impl Constants {
    const STANDARD: Self = Self {
        has_pointer_handles: true,
        comm_world: 0x101,
        byte: 0x247,
        info_null: 0x130,
        errors_return: 0x143,
        any_source: -1,
        comm_type_shared: 221,
        thread_serialized: 2048,
    };

    const MPICH: Self = Self {
        has_pointer_handles: false,
        comm_world: 0x4400_0000,
        byte: 0x4c00_010d,
        info_null: 0x1c00_0000,
        errors_return: 0x5400_0001,
        any_source: -2,
        comm_type_shared: 1,
        thread_serialized: 2,
    };

    /// Tells the ABI by what the library exports.
    pub fn of(library: &Library) -> Result<Self> {
        // SAFETY: MPI is sound to load, and only the address of the variable is taken.
        let address =
            |name| unsafe { library.function::<*const c_void>(name) }.map(<*const c_void>::addr);
        // A library with another ABI may have this function too, and then gives -1.
        let (mut major, mut minor) = (-1, -1);
        // SAFETY: this is the function's type, and it may be called before MPI is initialised.
        unsafe {
            let version = library
                .function::<unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int>(
                    "MPI_Abi_get_version",
                );
            version.map(|version| version(&mut major, &mut minor)).ok();
        }
        Ok(match address("ompi_mpi_comm_world") {
            _ if major > 0 => Self::STANDARD,
            Err(_) => Self::MPICH,
            Ok(comm_world) => Self {
                has_pointer_handles: true,
                comm_world,
                byte: address("ompi_mpi_byte")?,
                info_null: address("ompi_mpi_info_null")?,
                errors_return: address("ompi_mpi_errors_return")?,
                any_source: -1,
                comm_type_shared: 0,
                thread_serialized: 2,
            },
        })
    }
}

/// Declares the table of functions. Each becomes an `unsafe` method that turns its status into a `Result`.
macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case, reason = "the names are MPI's")]
        #[derive(Clone, Copy)]
        pub(super) struct Mpi<H> {
            constants: Constants,
            MPI_Error_string: unsafe extern "C" fn(c_int, *mut c_char, &mut c_int) -> c_int,
            $($name: unsafe extern "C" fn($($type),*) -> c_int,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "they are MPI's")]
        impl<H: Handle> Mpi<H> {
            /// # Safety
            ///
            /// The constants are the library's, and `H` is the type of its handles.
            pub unsafe fn new(library: &Library, constants: Constants) -> Result<Self> {
                // SAFETY: with the right `H`, each type is its function's.
                unsafe {
                    let MPI_Error_string = library.function("MPI_Error_string")?;
                    Ok(Self { constants, MPI_Error_string, $($name: library.function(stringify!($name))?,)* })
                }
            }

            $(unsafe fn $name(&self, $($parameter: $type),*) -> Result<()> {
                // SAFETY: the caller gives what MPI's standard requires.
                self.check(stringify!($name), unsafe { (self.$name)($($parameter),*) })
            })*
        }
    };
}

functions! {
    fn MPI_Initialized(flag: &mut c_int);
    fn MPI_Finalized(flag: &mut c_int);
    fn MPI_Init_thread(argc: *mut c_int, argv: *mut c_void, required: c_int, provided: &mut c_int);
    fn MPI_Finalize();
    fn MPI_Comm_dup(comm: H, new: &mut H);
    fn MPI_Comm_split_type(comm: H, kind: c_int, key: c_int, info: H, new: &mut H);
    fn MPI_Comm_set_errhandler(comm: H, handler: H);
    fn MPI_Comm_rank(comm: H, rank: &mut c_int);
    fn MPI_Comm_size(comm: H, size: &mut c_int);
    fn MPI_Comm_free(comm: &mut H);
    fn MPI_Isend(data: *const u8, count: c_int, kind: H, to: c_int, tag: c_int, comm: H, request: &mut H);
    fn MPI_Irecv(data: *mut u8, count: c_int, kind: H, from: c_int, tag: c_int, comm: H, request: &mut H);
    fn MPI_Recv(data: *mut u8, count: c_int, kind: H, from: c_int, tag: c_int, comm: H, status: &mut Status);
    fn MPI_Iprobe(from: c_int, tag: c_int, comm: H, flag: &mut c_int, status: &mut Status);
    fn MPI_Test(request: &mut H, flag: &mut c_int, status: &mut Status);
}

impl<H: Handle> Mpi<H> {
    fn check(&self, function: &str, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut text = [0u8; MAX_ERROR_STRING + 1];
        // SAFETY: the text has room for the longest message of any ABI.
        unsafe { (self.MPI_Error_string)(status, text.as_mut_ptr().cast(), &mut 0) };
        let cause = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        bail!(Communication, "{function} failed: {cause}")
    }

    pub fn is_initialised(&self) -> bool {
        let mut flag = 0;
        // SAFETY: it may be called at any time.
        unsafe { self.MPI_Initialized(&mut flag) }.is_ok() && flag != 0
    }

    pub fn is_finalised(&self) -> bool {
        let mut flag = 0;
        // SAFETY: it may be called at any time.
        unsafe { self.MPI_Finalized(&mut flag) }.is_err() || flag != 0
    }

    /// # Safety
    ///
    /// MPI has not been initialised.
    pub unsafe fn initialise(&self) -> Result<()> {
        // SAFETY: the arguments may be null, and the caller vouches for the rest.
        unsafe {
            self.MPI_Init_thread(null_mut(), null_mut(), self.constants.thread_serialized, &mut 0)
        }
    }

    /// # Safety
    ///
    /// MPI has been initialised, and will not be called again.
    pub unsafe fn finalise(&self) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.MPI_Finalize() }
    }
}

/// A communicator of cupric's own, so that its messages never meet the program's. Its errors are returned.
pub(super) struct Communicator<H> {
    pub mpi: Mpi<H>,
    handle: H,
    pub rank: usize,
    pub size: usize,
    /// The rank among those on this machine.
    pub local_rank: usize,
}

impl<H: Handle> Communicator<H> {
    /// Duplicates a communicator, together with all its ranks.
    ///
    /// # Safety
    ///
    /// `original` is a communicator of this MPI, which no other thread calls while a method here runs. MPI is not
    /// finalised before the last such call.
    pub unsafe fn duplicate(mpi: Mpi<H>, original: usize) -> Result<Self> {
        let Constants { errors_return, comm_type_shared, info_null, .. } = mpi.constants;
        let (mut handle, mut local, [mut rank, mut size, mut local_rank]) =
            (H::default(), H::default(), [0; 3]);
        // SAFETY: the caller vouches for the original, and the other handles are MPI's own.
        unsafe {
            mpi.MPI_Comm_dup(H::from_bits(original), &mut handle)?;
            mpi.MPI_Comm_set_errhandler(handle, H::from_bits(errors_return))?;
            mpi.MPI_Comm_rank(handle, &mut rank)?;
            mpi.MPI_Comm_size(handle, &mut size)?;
            mpi.MPI_Comm_split_type(
                handle,
                comm_type_shared,
                rank,
                H::from_bits(info_null),
                &mut local,
            )?;
            mpi.MPI_Comm_rank(local, &mut local_rank)?;
            mpi.MPI_Comm_free(&mut local)?;
        }
        Ok(Self {
            mpi,
            handle,
            rank: rank as usize,
            size: size as usize,
            local_rank: local_rank as usize,
        })
    }

    fn byte(&self) -> H {
        H::from_bits(self.mpi.constants.byte)
    }

    /// Starts a send of fewer than 2³¹ bytes, and gives its request.
    ///
    /// # Safety
    ///
    /// The bytes stay as they are until the request is done.
    pub unsafe fn send(&self, data: *const u8, len: usize, to: usize, tag: c_int) -> Result<H> {
        let mut request = H::default();
        // SAFETY: the caller vouches for the bytes.
        unsafe {
            self.mpi.MPI_Isend(
                data,
                len as c_int,
                self.byte(),
                to as c_int,
                tag,
                self.handle,
                &mut request,
            )?
        };
        Ok(request)
    }

    /// Starts a receive of fewer than 2³¹ bytes, and gives its request.
    ///
    /// # Safety
    ///
    /// The bytes are writable, and nothing else uses them until the request is done.
    pub unsafe fn receive(&self, data: *mut u8, len: usize, from: usize, tag: c_int) -> Result<H> {
        let mut request = H::default();
        // SAFETY: the caller vouches for the bytes.
        unsafe {
            self.mpi.MPI_Irecv(
                data,
                len as c_int,
                self.byte(),
                from as c_int,
                tag,
                self.handle,
                &mut request,
            )?
        };
        Ok(request)
    }

    /// Receives a short message from any rank, and says whether one had arrived.
    pub fn try_receive(&self, bytes: &mut [u8], tag: c_int) -> Result<bool> {
        let (any, mut has_arrived, status) =
            (self.mpi.constants.any_source, 0, &mut Status::default());
        // SAFETY: the bytes are borrowed until the receive returns.
        unsafe {
            self.mpi.MPI_Iprobe(any, tag, self.handle, &mut has_arrived, status)?;
            if has_arrived != 0 {
                self.mpi.MPI_Recv(
                    bytes.as_mut_ptr(),
                    bytes.len() as c_int,
                    self.byte(),
                    any,
                    tag,
                    self.handle,
                    status,
                )?;
            }
        }
        Ok(has_arrived != 0)
    }

    /// # Safety
    ///
    /// The request is from this communicator, and has not been found done before.
    pub unsafe fn is_done(&self, request: &mut H) -> Result<bool> {
        let mut flag = 0;
        // SAFETY: the caller vouches for the request.
        unsafe { self.mpi.MPI_Test(request, &mut flag, &mut Status::default())? };
        Ok(flag != 0)
    }

    /// # Safety
    ///
    /// The communicator is not used again.
    pub unsafe fn free(&mut self) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.mpi.MPI_Comm_free(&mut self.handle) }
    }
}
