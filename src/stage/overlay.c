/* Mounts the overlays at the real paths. So the launcher follows links and reads git's settings as the
 * command sees them, and the view is built from the overlays as it would be from the host. */
#include "stage/overlay.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>

#include "kernel/capabilities.h"
#include "kernel/identity.h"

enum status overlay_enter_namespaces(struct error *error)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    /* Mounts in a namespace with fewer privileges never reach the host. */
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && identity_keep(user, group))
        return STATUS_OK;
    error_format_errno(error,
                       "a stage needs a user namespace, and `wardcell doctor` tells why there is none");
    return error->status = STATUS_UNSUPPORTED;
}

/* The kernel marks a volatile overlay, and mounts it again only once its user has vouched for it in this way.
 */
static bool clear_volatile_mark(const struct stage_root *root)
{
    return (unlinkat(root->work, "work/incompat/volatile/dirty", 0) == 0 || errno == ENOENT) &&
           (unlinkat(root->work, "work/incompat/volatile", AT_REMOVEDIR) == 0 || errno == ENOENT);
}

static enum status mount_root(const struct stage_root *root, bool writable, struct error *error)
{
    /* Descriptors need no quoting. With these features off, a layer may change between two mounts, and an
     * upper layer holds only whole files, whiteouts and opaque directories. */
    static const char features[] = "userxattr,index=off,metacopy=off,xino=off";
    char options[256];
    char target[32];
    if (writable && !clear_volatile_mark(root))
        return error_system(error, "cannot prepare the stage of %s", root->path);
    if (writable)
        snprintf(options, sizeof options,
                 "%s,volatile,lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,workdir=/proc/self/fd/%d",
                 features, root->real, root->upper, root->work);
    else
        snprintf(options, sizeof options, "%s,lowerdir=/proc/self/fd/%d:/proc/self/fd/%d", features,
                 root->upper, root->real);
    snprintf(target, sizeof target, "/proc/self/fd/%d", root->real);
    if (mount("wardcell-stage", target, "overlay", MS_NOSUID | MS_NODEV, options) == 0)
        return STATUS_OK;
    error_format_errno(error,
                       "cannot stage %s: that needs overlayfs, no mount below the directory, and a state "
                       "directory (XDG_STATE_HOME) on a local file system that is no overlay itself",
                       root->path);
    return error->status = STATUS_UNSUPPORTED;
}

/* Layers and mount point are named by descriptor, so a link that is swapped in on the way moves nothing. */
enum status overlay_mount(const struct stage *stage, bool writable, struct error *error)
{
    FOR_EACH(root, &stage->roots)
        TRY(mount_root(root, writable, error));
    return STATUS_OK;
}

enum status overlay_unmount(const struct stage *stage, struct error *error)
{
    FOR_EACH(root, &stage->roots)
        if (umount2(root->path, MNT_DETACH) < 0)
            return error_system(error, "cannot unmount the stage of %s", root->path);
    return STATUS_OK;
}

/* The command can leave files of mode 000, which the scan must still read. The capability covers only the
 * user's own files, since no other id is mapped in this namespace. */
enum status overlay_override_modes(bool raised, struct error *error)
{
    /* Root can map itself into the sandbox's namespace only with the last of these. */
    uint32_t kept = CAP_TO_MASK(CAP_DAC_OVERRIDE) | (uint32_t)1 << CAP_SETFCAP;
    return capabilities_set(kept, raised || geteuid() == 0 ? kept : 0)
               ? STATUS_OK
               : error_system(error, "cannot set the launcher's capabilities");
}
