"""The device's health and backlog, its checks, and the export of its records."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from edge import clock
from edge.console.export import exported
from edge.console.history import PERIODS_S, history_of
from edge.console.pages import find, render
from edge.console.standing import headline, standing_of
from edge.diagnosis.findings import safe_to_leave
from edge.formats.records import DEVICE_STATION, time_fields
from edge.host import Host
from edge.web.pages import see_other

_EVENTS = 10


def router(host: Host) -> APIRouter:
    routes = APIRouter()

    @routes.get("/health")
    def health(request: Request) -> Response:
        span = host.store.span()
        with history_of(host, DEVICE_STATION) as history:
            events = history.up_to(span.last_seq, _EVENTS)
        return render(
            request,
            "health.html",
            health=host.health(),
            span=span,
            now=time_fields(clock.now()),
            standings=[standing_of(host, name) for name in host.settings.stations],
            events=[(event, headline(event)) for event in events],
        )

    @routes.post("/health/checks")
    def checks(request: Request) -> Response:
        from edge.diagnosis.doctor import examine

        findings = examine(host)
        return render(request, "checks.html", findings=findings, is_safe=safe_to_leave(findings))

    @routes.post("/health/keep-settings")
    def keep_running_settings() -> Response:
        host.change_settings({})
        return see_other("/health")

    @routes.get("/records.csv")
    def export(station: str | None = None, period: str | None = None) -> Response:
        device, stations, from_seq = host.settings.device, host.settings.stations, 1
        if station is not None:
            find("station", station, stations)
            if period and (newest := host.store.latest().get(station)):
                with history_of(host, station) as history:
                    from_seq = history.first_seq(newest, find("period", period, PERIODS_S))
        titles = {name: each.title for name, each in stations.items()}
        name = "-".join(filter(None, (device.id, station)))
        return StreamingResponse(
            exported(device.data_dir, titles, station, from_seq),
            headers={"content-disposition": f'attachment; filename="{name}.csv"'},
            media_type="text/csv",
        )

    return routes
