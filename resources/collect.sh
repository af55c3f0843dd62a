#!/bin/sh
# SPDX-License-Identifier: GPL-3.0-or-later
# usage: sh collect.sh [FOLDER]
# Saves how this machine's GPUs and network adapters are wired, and its kernel log, as one archive in FOLDER.
# It changes no setting, measures nothing and sends nothing. It needs no root, though root can read more.
# The archive holds the host's name and serial numbers. `lanemap check ARCHIVE` opens it.
set -u
umask 077
export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin:/opt/rocm/bin"
seconds=${LANEMAP_COLLECT_SECONDS:-30} # for each command
host=$(uname -n)
name=lanemap-$host-$(date -u +%Y%m%d-%H%M%S)
archive=$(cd -- "${1:-.}" && pwd)/$name.tar.gz || exit 1
work=$(mktemp -d) && out=$work/$name && mkdir "$out" || exit 1
trap 'rm -rf "$work"' EXIT
trap 'kill -9 $(cat "$work/pid") 2>/dev/null; exit 1' HUP INT TERM
hung=

note() { echo "$*" | tee -a "$out/README" >&2; }

# A program that is stuck in a driver cannot be killed, so this waits for a timer, which the program's end cuts short.
in_time() {
    sleep "$seconds" &
    timer=$!
    (
        "$@" </dev/null &
        echo "$! $timer" >"$work/pid"
        wait $! 2>/dev/null
        [ "$(cat "$work/pid")" != "$! $timer" ] || kill -9 $timer
    ) 2>&3 &
    wait $timer || return 0
    read -r stuck timer <"$work/pid"
    : >"$work/pid"
    kill -9 "$stuck"
    return 1
} 3>&2 2>/dev/null

# usage: save NAME COMMAND...
save() {
    file=$out/$1
    shift
    command -v "$1" >/dev/null || return
    case $hung in *" $1 "*) return ;; esac
    if ! in_time "$@" >"$work/output" 2>"$file.err"; then
        hung="$hung $1 "
        note "$* gave no answer within $seconds s."
        printf '\n%s: error: timed out after %s s\n' "$1" "$seconds" >>"$work/output"
    fi
    [ ! -s "$work/output" ] || { echo "\$ $*" && cat "$work/output"; } >"$file.txt"
    [ -s "$file.err" ] || rm "$file.err"
    rm "$work/output"
}

# Files are named one by one, since reading some others of sysfs clears a counter.
list_sysfs() {
    cd "${LANEMAP_SYSROOT:-/}" || return
    pci='sys/bus/pci/devices/*' hca='sys/class/infiniband/*' kfd='sys/class/kfd/kfd/topology/nodes/*'
    files() {
        folder=$1
        shift
        # Given a second name, even an empty one, head prints each file's name.
        # shellcheck disable=SC2086
        for file; do head -n 80 '' $folder/$file; echo; done 2>/dev/null
    }
    echo "# Lanemap's listing of sysfs"
    # shellcheck disable=SC2086
    ls -ld $pci $pci/driver $pci/physfn $pci/iommu_group $hca/device sys/kernel/iommu_groups sys/module/* \
        sys/kernel/mm/memory_peers/* $pci/xgmi_hive_info/node* 2>/dev/null
    files "$pci" class vendor device numa_node '*_link_speed' '*_link_width' 'aer_dev_*' iommu_group/type \
        product_name serial_number vbios_version mem_info_vram_total xgmi_num_links
    files 'sys/bus/pci/slots/*' address
    files "$hca" hca_type fw_ver board_id node_guid
    files "$hca/ports/*" state phys_state rate link_layer lid gids/0 gid_attrs/ndevs/0 'counters/*err*' \
        counters/link_downed hw_counters/rx_icrc_encapsulated
    files 'sys/class/net/*' bonding/slaves bonding/mode speed operstate
    files "$kfd" gpu_id properties '*_links/*/properties'
    files 'sys/devices/system/node/node*' cpulist cpumap meminfo
    files 'sys/devices/system/cpu/cpu*/topology' physical_package_id thread_siblings_list
    files sys/class/dmi/id sys_vendor product_name product_serial
    files sys/module nvidia/version amdgpu/version mlx5_core/version
    files proc cpuinfo sys/kernel/hostname sys/kernel/osrelease driver/nvidia/version 'driver/nvidia/gpus/*/numa_status'
    echo '# End of the listing'
}

echo "$host" >"$out/hostname"
in_time list_sysfs >"$out/sysfs.txt" || note "Reading sysfs took more than $seconds s."
save dmesg dmesg
[ -e "$out/dmesg.txt" ] || save this-boot journalctl -q -k -b -o short-iso -n 100000
save last-boot journalctl -q -k -b -1 -o short-iso -n 20000
save lspci lspci -nnDvvv
save nvidia-smi-q nvidia-smi -q
save nvidia-smi-topo nvidia-smi topo -m
save nvidia-smi-p2p nvidia-smi topo -p2p r
save nvlink-status nvidia-smi nvlink -s
save nvlink-errors nvidia-smi nvlink -e
save nvlink-peers nvidia-smi nvlink -R
save rocm-smi rocm-smi --showtopo --shownodesbw --showbus
save amd-smi-topology amd-smi topology
save amd-smi-xgmi amd-smi xgmi
save amd-smi-metric amd-smi metric --pcie --ecc
save ibstat ibstat
[ ! -e /var/log/fabricmanager.log ] || save fabricmanager tail -n 5000 /var/log/fabricmanager.log

[ -e "$out/dmesg.txt" ] || [ -e "$out/this-boot.txt" ] || note "The kernel's log could not be read."
[ -e "$out/lspci.txt" ] || note "lspci gave nothing; the PCIe tree comes from sysfs."
[ "$(id -u)" = 0 ] ||
    note "As root, this would add the kernel's log where it is restricted, PCIe ACS settings and the machine's serial number."
(cd "$work" && tar -cf all.tar "$name" && gzip <all.tar >"$archive") || { rm -f "$archive"; exit 1; }
echo "$archive"
