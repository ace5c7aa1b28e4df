//! The system calls that a sandbox may not make: those that no build or test needs, and that lead deep into the kernel.

use std::io;

/// The filter, in the form that bubblewrap reads. A refused call fails with `ENOSYS`, so that a program which merely
/// prefers it, as glibc does `clone3`, falls back to another.
#[cfg(target_os = "linux")]
pub(super) fn program() -> io::Result<Vec<u8>> {
    use libc::*;
    use seccompiler::{
        BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
        SeccompFilter, SeccompRule,
    };

    const REFUSED: &[c_long] = &[
        // New namespaces and mounts. `clone3` hides its flags from a filter.
        SYS_unshare,
        SYS_setns,
        SYS_clone3,
        SYS_mount,
        SYS_umount2,
        SYS_pivot_root,
        SYS_chroot,
        SYS_open_tree,
        SYS_move_mount,
        SYS_fsopen,
        SYS_fsconfig,
        SYS_fsmount,
        SYS_fspick,
        SYS_mount_setattr,
        // The kernel's keys, which no namespace separates.
        SYS_keyctl,
        SYS_add_key,
        SYS_request_key,
        // Frequent ways into the kernel.
        SYS_bpf,
        SYS_perf_event_open,
        SYS_userfaultfd,
        SYS_io_uring_setup,
        SYS_io_uring_enter,
        SYS_io_uring_register,
        SYS_open_by_handle_at,
        // The machine itself.
        SYS_init_module,
        SYS_finit_module,
        SYS_delete_module,
        SYS_kexec_load,
        SYS_reboot,
        SYS_swapon,
        SYS_swapoff,
        SYS_syslog,
        SYS_acct,
        SYS_quotactl,
    ];
    /// On x86-64, each call has a second number with this bit.
    const X32: c_long = 0x4000_0000;

    let compile = || -> Result<BpfProgram, BackendError> {
        let flag = CLONE_NEWUSER as u64;
        let new_user = SeccompCondition::new(
            0,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::MaskedEq(flag),
            flag,
        )?;
        let always = REFUSED.iter().map(|call| (*call, Vec::new()));
        let rules = always
            .chain([(SYS_clone, vec![SeccompRule::new(vec![new_user])?])])
            .flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
        let refusal = SeccompAction::Errno(ENOSYS as u32);
        SeccompFilter::new(
            rules.collect(),
            SeccompAction::Allow,
            refusal,
            std::env::consts::ARCH.try_into()?,
        )?
        .try_into()
    };
    let program = compile().map_err(io::Error::other)?;
    let bytes = program.iter().flat_map(|step| {
        [
            &step.code.to_ne_bytes()[..],
            &[step.jt, step.jf],
            &step.k.to_ne_bytes(),
        ]
        .concat()
    });
    Ok(bytes.collect())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn program() -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}
