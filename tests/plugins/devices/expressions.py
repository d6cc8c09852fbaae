"""Selectors and what they give on `SAMPLE`. An end-to-end test holds them to kube-scheduler."""

from tests.plugins.devices.objects import DRIVER, device

SAMPLE = device("d0", model="A100-x", cores=8, fast=True, firmware={"version": "1.2.3-rc.1+b5"})
SAMPLE["attributes"]["other.example.com/rack"] = {"int": 4}
_A, _MEMORY = f'device.attributes["{DRIVER}"]', f'device.capacity["{DRIVER}"].memory'

TRUE = [
    f'device.driver == "{DRIVER}" && {_A}.fast && {_A}.cores > 7.5',
    'device.attributes[device.driver].cores == 8 && device.attributes["other.example.com"].rack == 4',
    '!has(device.attributes["none.example.com"].x) && size(device.capacity["none.example.com"]) == 0',
    '!("none.example.com" in device.attributes) && "other.example.com" in device.attributes',
    'size(device.attributes) == 2 && device.capacity.all(domain, domain != "x")',
    '!("x" in device.attributes["none.example.com"]) && "in device.attributes".size() == 20',
    f"{_A}.?missing.orValue(3) == 3 && ({_A}.missing == 1 || true)",
    f'cel.bind(a, {_A}, a.model.lowerAscii().startsWith("a100") && a.model.split("-")[1] == "x")',
    f'{_A}.model.matches("^A[0-9]+") && {_A}.model.find("[0-9]+") == "100"',
    '"a1b22".findAll("([0-9])+") == ["1", "22"] && "a1b22".findAll("[0-9]", 1) == ["1"]',
    f'{_MEMORY} == quantity("16384Mi") && {_MEMORY}.isGreaterThan(quantity("17G"))',
    f'{_MEMORY}.sub(quantity("15Gi")).add(1).asInteger() == 1073741825',
    'quantity("1500m").asApproximateFloat() == 1.5 && !quantity("1500m").isInteger()',
    'isQuantity("1e3") && !isQuantity("1GB") && !isQuantity(" 1") && sign(quantity("-2")) == -1',
    f'{_A}.firmware.isLessThan(semver("1.2.3")) && {_A}.firmware == semver("1.2.3-rc.1")',
    f'{_A}.firmware.minor() == 2 && semver("1.0.0-rc.10").compareTo(semver("1.0.0-rc.9")) == 1',
    '!isSemver("v1.2") && isSemver("v1.2", true) && semver("v01.2", true) == semver("1.2.0")',
    "[1, 2, 2].isSorted() && [1, 2].sum() == 3 && [2, 1].min() == 1 && [1, 2, 2].lastIndexOf(2) == 2",
    'sets.contains([1, 2], [2]) && "a-b".replace("-", "") == "ab" && "ab".indexOf("b") == 1',
    f'{_A}.exists(name, value, name == "cores" && value == 8)',
]
FALSE = [f'{_A}.model == "H100"', f'{_A}.cores == "8"', f'{_MEMORY}.isLessThan(quantity("16Gi"))']
FAILING = {
    f"{_A}.missing == 1": "no such key: missing",
    'device.attributes["none.example.com"].x == 1': "no such key: x",
    f"{_A}.model > 1": "no such overload",
    f"{_A}.cores / 0 == 1": "division by zero",
    f"{_A}.cores": "CEL result of type int could not be converted to bool: "
    "unsupported type conversion from 'int' to bool",
    f"{_A}.model": "CEL result of type string could not be converted to bool: "
    "unsupported native conversion from string to 'bool'",
    'quantity("1500m").asInteger() == 1': "cannot convert value to integer",
}
