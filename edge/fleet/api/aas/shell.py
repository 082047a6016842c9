"""A station's shell, and its nameplate after IDTA 02006, version 3.0."""

from typing import NamedTuple

from edge.fleet.api.aas.elements import (
    Element,
    collection,
    english,
    id_short,
    phrase,
    prop,
    submodel,
)
from edge.fleet.unit import Unit

SUBMODELS = ("nameplate", "timeseries")

_NAMEPLATE = "https://admin-shell.io/idta/nameplate/3/0/Nameplate"
_ADDRESS = "https://admin-shell.io/zvei/nameplate/1/0/ContactInformations/AddressInformation"
_IEC = "0112/2///61987#"
_LONGEST_DISPLAY_NAME = 64


class Asset(NamedTuple):
    unit: Unit
    station: str
    title: str | None
    task: str | None

    @property
    def name(self) -> str:
        return self.title or self.station

    def identifier(self, part: str) -> str:
        return f"urn:perch:{part}:{self.unit.site}:{self.unit.device}:{self.station}"


def shell(asset: Asset) -> Element:
    return {
        "modelType": "AssetAdministrationShell",
        "id": asset.identifier("shell"),
        "idShort": id_short(f"{asset.unit.device}_{asset.station}"),
        "displayName": english(asset.name, _LONGEST_DISPLAY_NAME),
        "assetInformation": {"assetKind": "Instance", "globalAssetId": asset.identifier("station")},
        "submodels": [
            {"type": "ModelReference", "keys": [{"type": "Submodel", "value": asset.identifier(p)}]}
            for p in SUBMODELS
        ],
    }


def nameplate(asset: Asset, version: str | None) -> Element:
    """The template demands an address and an order code. Perch has neither, so they are empty."""
    members = [
        prop("URIOfTheProduct", f"{_IEC}ABN590#002", "xs:anyURI", asset.identifier("station")),
        phrase("ManufacturerName", f"{_IEC}ABA565#009", "Perch"),
        phrase("ManufacturerProductDesignation", f"{_IEC}ABA567#009", asset.name),
        collection("AddressInformation", _ADDRESS, ()),
        prop("ManufacturerProductType", f"{_IEC}ABA300#008", "xs:string", asset.task),
        prop("OrderCodeOfManufacturer", f"{_IEC}ABA950#008", "xs:string"),
        prop("SerialNumber", f"{_IEC}ABA951#009", "xs:string", asset.unit.device),
        prop("SoftwareVersion", f"{_IEC}ABA601#008", "xs:string", version),
    ]
    return submodel("Nameplate", _NAMEPLATE, asset.identifier("nameplate"), members)
