"""The well-known ways in which a placed pod fails to start, by the kubelet's reason and message."""

import re
from typing import NamedTuple

from debug_scheduler.model.words import shell_words


class Failure(NamedTuple):
    code: str
    cause: str
    next_step: str

    def about(self, **names: str) -> "Failure":
        quoted = {key: shell_words(name) for key, name in names.items()}  # A next step may be a command.
        return Failure(self.code, self.cause.format(**names), self.next_step.format(**quoted))


_PULL = (
    "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError",
    "RegistryUnavailable", "SignatureValidationFailed",
)  # fmt: skip
_CREATE = (
    "CreateContainerConfigError", "CreateContainerError", "RunContainerError",
    "PreCreateHookError", "PreStartHookError", "PostStartHookError",
)  # fmt: skip
_VOLUME = ("FailedAttachVolume", "FailedMount", "FailedMapVolume")
_SANDBOX = ("FailedCreatePodSandBox", "NetworkNotReady", "FailedPodSandBoxStatus")
_CGROUP = ("FailedCreatePodContainer",)
_DEVICES = ("FailedPrepareDynamicResources",)
_CRASH = ("CrashLoopBackOff",)
CONTAINER_REASONS = _PULL + _CREATE
SETUP_REASONS = _VOLUME + _SANDBOX + _CGROUP + _DEVICES

_PLATFORM = "Select nodes by kubernetes.io/arch and kubernetes.io/os, or build the image for this platform."
_MISSING = r'(configmap|secret)s? "[^"]*" not found|couldn.t find key|non-existent (config|secret) key'
_NO_HELPER = r"need a /sbin/mount\.<type> helper"
# The first row that matches counts: reasons, a pattern in reason or message, code, cause, next step.
_KNOWN = (
    (_PULL, "SignatureValidationFailed|signature validation failed|source image rejected", "ImagePull",
     "the node refuses the signature of the image {image}",
     "Sign the image with a key that the node trusts, or change the container runtime's signature policy."),
    (("InvalidImageName",), "", "ImagePull",
     "{image} is not a valid image name", "Correct the container's image field."),
    (_PULL, "no match for platform|no matching manifest|cannot be used on this platform", "WrongPlatform",
     "the image {image} is not built for the node's platform", _PLATFORM),
    (_PULL, "toomanyrequests|rate limit|too many requests", "ImagePull",
     "the registry limits pulls of {image}", "Log in with imagePullSecrets, or use a mirror."),
    (_PULL, "x509:", "ImagePull",
     "the node does not accept the certificate of the registry of {image}",
     "Check the registry's certificate, and that the node's container runtime trusts its CA."),
    (_PULL, "HTTP response to HTTPS client", "ImagePull",
     "the registry of {image} speaks plain HTTP, and the node expects HTTPS",
     "Serve the registry with TLS, or list it as insecure in the configuration of the container runtime."),
    (_PULL, "no such host|server misbehaving", "ImagePull",
     "the node cannot resolve a host name that it needs to pull {image}",
     "Check the host in the kubelet's message, and the node's own DNS, which is not the cluster's DNS."),
    (_PULL, "unauthorized|denied|forbidden|authoriz|no basic auth", "ImagePull",
     "the registry refuses the image {image}", "Check the image's name, and the pod's imagePullSecrets."),
    (_PULL, "(?<!executable file )not found|manifest unknown", "ImagePull",
     "the image {image} does not exist", "Correct the image's name or tag, or push it."),
    (_PULL, "no space left", "ImagePull",
     "the node has no disk space for the image {image}", "Free or enlarge the node's disk."),
    (("ErrImageNeverPull",), "", "ImagePull",
     ("the image {image} is not on the node, "
     "and may not be pulled"), "Load the image onto the node, or change imagePullPolicy."),
    (("ImageInspectError",), "", "ImagePull",
     "the container runtime cannot inspect the image {image}", "Read the log of the node's runtime."),
    (_PULL, "RegistryUnavailable|registry is unavailable", "ImagePull",
     "the registry of the image {image} is unavailable", ("Check that the registry is up, "
     "and that the node can reach it.")),
    (_PULL, "", "ImagePull",
     "the image {image} cannot be pulled", "Check the image's name, and that nodes reach its registry."),
    (_CREATE + _CRASH, "exec format error", "WrongPlatform",
     "the container {container} is built for another architecture", _PLATFORM),
    (_CREATE + _VOLUME, _MISSING, "MissingConfig",
     "a ConfigMap, Secret or key that it uses is missing",
     "Create it in the pod's namespace, or correct the name."),
    (_CREATE, "runAsNonRoot and image", "ContainerConfig",
     "the container {container} has runAsNonRoot, and its image does not name a non-root user by number",
     "Set runAsUser to a non-zero ID that the image can run as, in the container's securityContext."),
    (("PostStartHookError",), "", "ContainerConfig",
     "the postStart hook of the container {container} fails", "Correct the container's lifecycle.postStart."),
    (("PreCreateHookError", "PreStartHookError"), "", "ContainerConfig",
     "the kubelet cannot assign CPUs or memory to the container {container}",
     "Read what the kubelet's log says about its CPU, memory and topology managers."),
    (_CREATE, "", "ContainerConfig",
     "the container {container} cannot be created", "Correct what the kubelet's message names."),
    (_CRASH, "OOMKilled", "CrashLoop",
     "the container {container} keeps running out of memory", "Raise its memory limit, or make it use less."),
    (_CRASH, "", "CrashLoop",
     "the container {container} keeps exiting", "Read its last log: kubectl logs --previous -c {container}."),
    (_VOLUME, "Multi-Attach|Waiting for detach", "MultiAttach",
     "its volume is still attached to another node",
     "Stop the pod that uses it there. A Deployment with a ReadWriteOnce volume needs strategy Recreate."),
    (_VOLUME, "not found in the list of registered CSI drivers|does not contain driver", "DriverNotOnNode",
     "its volume's CSI driver is not registered on the node",
     "Check that the driver is installed, and that its DaemonSet has a running pod on that node."),
    (_VOLUME, r"type check failed: (/var)?/run/docker\.sock is not a socket", "FailedMount",
     "the pod mounts Docker's socket {path}, and no Docker daemon listens there on the node",
     ("Remove that hostPath volume from the pod, and give the pod its own Docker daemon or a tool that needs "
     "none. Or select nodes that run Docker.")),
    (_VOLUME, "type check failed: .* is not a socket", "FailedMount",
     "the node has no socket at the pod's hostPath {path}",
     "Start the program that listens on that socket on the node, or correct the path in the pod's volume."),
    (_VOLUME, r"type check failed: .*\.sock is not a (file|directory)", "FailedMount",
     "the pod's hostPath {path} is named like a socket, but the volume asks for another type",
     "Set hostPath.type to Socket in the pod's volume, and check that the node has that socket."),
    (_VOLUME, "hostPath type check failed: .* is not a", "FailedMount",
     "the pod's hostPath {path} is missing on the node, or is not of the type that the volume asks for",
     ("Check the path and the type in the pod's volume. If both are right, create the path on the node, "
     "or select the nodes that have it.")),
    (_VOLUME, rf"-t nfs[\s\S]*{_NO_HELPER}|unknown filesystem type .nfs", "FailedMount",
     "the node has no NFS client (mount.nfs) to mount the pod's volume",
     "Install the package nfs-common or nfs-utils on every node that may run the pod."),
    (_VOLUME, _NO_HELPER, "FailedMount",
     "the node has no mount helper for the file system of the pod's volume",
     "Install the client for that file system, such as nfs-common or cifs-utils, on every node."),
    (_VOLUME, "access denied by server", "FailedMount",
     "the file server refuses to let the node mount the pod's volume",
     "Check that the server exports that path, and that the export allows the node's address."),
    (_VOLUME, "reason given by server: No such file", "FailedMount",
     "the file server does not have the path of the pod's volume",
     "Create the path on the server, or correct the path in the volume."),
    (_VOLUME, r"mount\.nfs4?: (Connection (timed out|refused)|No route|Failed to resolve)", "FailedMount",
     "the node cannot reach the NFS server of the pod's volume",
     "Check the server's address in the volume, and that firewalls let the node reach port 2049."),
    (("FailedAttachVolume",), "", "FailedAttachVolume",
     "its volume cannot be attached", "Look at the VolumeAttachment, and the log of its driver."),
    (_VOLUME, "", "FailedMount",
     "a volume cannot be mounted", "Read the kubelet's log, and that of the volume's driver on the node."),
    (_SANDBOX, "assign an IP|no IP addresses|allocate (for range|IP)|range is full|InsufficientFreeAddr",
     "NoPodAddress", "the network plugin has no IP address for it",
     "Free or add addresses in the node's subnet or pod range."),
    (_SANDBOX, "no runtime for|RuntimeHandler .* not supported", "NoRuntimeHandler",
     "the node lacks the handler of its RuntimeClass",
     ("Install that runtime on the node, and add its handler to the configuration of containerd or CRI-O. "
     "Or give the RuntimeClass a scheduling.nodeSelector for the nodes that have the handler.")),
    (_CGROUP, "", "SandboxFailed",
     "the kubelet cannot create the pod's cgroup", "Read the kubelet's log on that node."),
    (_SANDBOX, "sandbox image|failed (to pull|pulling) image", "SandboxFailed",
     "the node cannot pull the pause image, which every pod needs",
     "Let the node reach that image's registry, or set another sandbox image in the container runtime."),
    (_SANDBOX, "no space left", "SandboxFailed",
     "the node has no space left to create the pod's sandbox",
     "Check the node's free disk space and inodes."),
    (_SANDBOX, "network|cni", "NetworkSetup",
     "its network cannot be set up", "Look at the network plugin's pod on that node."),
    (_SANDBOX, "", "SandboxFailed",
     "its sandbox cannot be created", "Read the logs of the node's kubelet and container runtime."),
    (_DEVICES, "", "DevicesNotPrepared",
     "its devices cannot be prepared", "Look at the device driver's pod on that node."),
)  # fmt: skip


def match(reason: str, message: str) -> Failure:
    return next(
        Failure(code, cause, next_step)
        for reasons, pattern, code, cause, next_step in _KNOWN
        if reason in reasons and re.search(pattern, f"{reason} {message}", re.IGNORECASE)
    )
