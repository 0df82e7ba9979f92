"""Shares an execution's tasks between its sites."""

from asyncio import to_thread
from collections import defaultdict

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.options import Strategy
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.domains import domain_of
from crawlerproj.core.policy.plan import Plan, Reach, make_plan, share_leftover
from crawlerproj.core.policy.redirect_chains import end_of
from crawlerproj.core.policy.urls import site_of, site_without_www
from crawlerproj.stores.frontier.messages import ExecutionStatus
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.scopes import load_scope


def plan_for(records: Records, crawler: Crawler) -> Plan:
    options = crawler.options
    urls = records.crawlers.urls(crawler)
    redirects = records.removals.last_redirects_from(crawler.id, urls)
    starts = (end_of(url, redirects) for url in urls)
    sites = dict.fromkeys(site_without_www(url) for url in starts)
    learns = options.budget and options.strategy is not Strategy.SPECIFIC
    known = records.analyses.sites(crawler.id) if learns else []
    reach: Reach = (
        "any_site" if options.any_site else "subdomains" if options.subdomains else "closed"
    )
    return make_plan(options.task_limit, list(sites), known, reach=reach, domain_of=domain_of)


def planned_seeds(
    records: Records, execution: Execution, plan: Plan, starts: list[Task]
) -> list[Task]:
    """Return the start tasks, followed by the known pages that the plan starts from.

    The start tasks alternate between sites, so that each site gets its first before the limit is
    reached.
    """
    by_site: defaultdict[str, list[Task]] = defaultdict(list)
    for task in starts:
        by_site[site_of(task.url)].append(task)
    places = ((place, task) for tasks in by_site.values() for place, task in enumerate(tasks))
    # The pages are checked against the scope because the analysis may be older than the options.
    # The previous execution's scope is used, since this one's start URLs have not redirected yet.
    last = records.executions.numbered(execution.crawler, execution.number - 1)
    scope, _ = load_scope(records, execution.crawler, last)
    pages = (page for job in plan.jobs for page in job.first_pages if page.depth)
    known = [
        Task(page.url, page.depth) for page in pages if not scope.refusal(page.url, page.depth)
    ]
    return [task for _, task in sorted(places, key=lambda entry: entry[0])] + known


async def share_unused_budget(
    frontier: Frontier, records: Records, execution: Execution, status: ExecutionStatus
) -> None:
    """Share the unused budget between the sites that have deferred tasks, and admit those tasks.

    If no budget is left, one task is offered anyway, so that its refusal records why the crawl
    ends.
    """
    options = execution.crawler.options
    plan = await to_thread(plan_for, records, execution.crawler)
    sites = await frontier.sites_over_budget(execution.id)
    left = max(options.task_limit - status.admitted, 1)
    grants = await to_thread(share_leftover, left, sites, plan, domain_of) if sites else {}
    deferred_tasks = await frontier.allow(status.build, grants)
    await frontier.admit("", status.build, deferred_tasks, by_domain=options.any_site)
