"""Restates objects of the device API's betas as v1. v1beta2 has v1's shape already."""

from typing import Any

from debug_scheduler.objects.schema import Manifest

V1BETA1 = "resource.k8s.io/v1beta1"


def as_v1(document: Manifest) -> Manifest:
    """For v1beta1. Whatever has the wrong type is left for the checker to name."""
    restate = {"ResourceSlice": _slice, "ResourceClaim": _claim, "ResourceClaimTemplate": _template}
    spec = document.get("spec")
    if document["kind"] not in restate or not isinstance(spec, dict):
        return document
    return document | {"spec": restate[document["kind"]](spec)}


def _slice(spec: Manifest) -> Manifest:
    devices = spec.get("devices")
    return spec | {"devices": list(map(_device, devices))} if isinstance(devices, list) else spec


def _device(device: Any) -> Any:
    if not isinstance(device, dict) or not isinstance(device.get("basic"), dict):
        return device
    return {key: value for key, value in device.items() if key != "basic"} | device["basic"]


def _template(spec: Manifest) -> Manifest:
    return spec | {"spec": _claim(spec["spec"])} if isinstance(spec.get("spec"), dict) else spec


def _claim(spec: Manifest) -> Manifest:
    devices = spec.get("devices")
    if not isinstance(devices, dict) or not isinstance(devices.get("requests"), list):
        return spec
    return spec | {"devices": devices | {"requests": list(map(_request, devices["requests"]))}}


def _request(request: Any) -> Any:
    if not isinstance(request, dict):
        return request
    outer = {key: request[key] for key in ("name", "firstAvailable") if key in request}
    exactly = {key: value for key, value in request.items() if key not in outer}
    return outer if request.get("firstAvailable") else outer | {"exactly": exactly}
