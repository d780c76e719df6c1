"""Which environments, services and reviews a tenant has, for telling a mistyped name."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from shipseal.store.tables import builds, policies, reviews, search_counts


def scopes(db: Connection, tenant: str) -> Iterator[tuple[str, str]]:
    """Yield each service and environment with a policy, and then each with a sealed release.

    The service is empty where a policy is for all.
    """
    for table in (policies, search_counts):
        query = select(table.c.service, table.c.environment).filter_by(tenant=tenant)
        yield from db.execute(query.distinct()).all()


def environments_of(db: Connection, tenant: str, service: str) -> Iterator[str]:
    """Yield the environments in which a service is sealed, and then those where it was reviewed."""
    for table in (search_counts, reviews):
        query = select(table.c.environment).filter_by(tenant=tenant, service=service)
        yield from db.scalars(query.distinct()).all()


def has_build(db: Connection, tenant: str, service: str) -> bool:
    """Tell whether anything is recorded for a service."""
    query = select(builds.c.id).filter_by(tenant=tenant, service=service)
    return db.scalar(query.limit(1)) is not None
