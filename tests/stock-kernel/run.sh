#!/bin/sh
# Boots Debian's own kernel under QEMU's software emulation, with this machine's files shared read-only,
# and runs the end-to-end tests there. The guest has no network device.
#
# usage: run.sh BUILD [PYTEST-ARGUMENT...]
set -eu
here=$(realpath "$(dirname "$0")")
build=$(realpath "$1")
shift
work=$build/stock-kernel
mkdir -p "$work"
cd "$work"

if [ ! -d kernel ]; then
    rm -rf unpacking linux-image-*.deb
    apt-get download "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')"
    dpkg-deb -x linux-image-*.deb unpacking
    /sbin/depmod -b unpacking "$(ls unpacking/lib/modules)"
    mv unpacking kernel
fi
release=$(ls kernel/lib/modules)

rm -rf initramfs
mkdir -p initramfs/bin initramfs/modules
cp /bin/busybox initramfs/bin/
cp "$here/init.sh" initramfs/init
/sbin/modprobe -d kernel -S "$release" --show-depends -a virtio_pci virtio_blk 9pnet_virtio 9p overlay \
    crc32c_generic ext4 unix_diag | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
    cp "$module" initramfs/modules/
    basename "$module" >>initramfs/modules/order
done
printf '%s' "$build" >initramfs/build
printf '%s\0' env -C "$here/../.." LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1 WARDCELL_BUILD="$build" \
    WARDCELL_TEST_SLOWDOWN=20 /usr/bin/python3 -m pytest -p no:cacheprovider -v --color=no "$@" >initramfs/command
(cd initramfs && find . | busybox cpio -o -H newc) >initramfs.cpio

rm -f scratch.img
truncate -s 8G scratch.img
/sbin/mkfs.ext4 -q -O ^has_journal scratch.img
qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 6G -nodefaults -nic none -display none -serial stdio -no-reboot \
    -kernel "kernel/boot/vmlinuz-$release" -initrd initramfs.cpio \
    -append 'console=ttyS0 quiet panic=-1 mitigations=off' \
    -drive file=scratch.img,format=raw,if=virtio,cache=unsafe \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null | tee console.log
rm scratch.img
grep -q '^tests ended with status 0' console.log
