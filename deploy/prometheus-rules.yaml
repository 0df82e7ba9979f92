# Alert rules for one fleet. They expect the workers' scrape job to be named crawlerproj.
# docs/operations.md describes the metrics.
groups:
  - name: crawlerproj
    rules:
      - alert: CrawlerprojWorkerDown
        expr: up{job="crawlerproj"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The worker at {{ $labels.instance }} does not answer."

      # Its event loop is blocked, or it has held requests without finishing or storing any.
      - alert: CrawlerprojWorkerStalled
        expr: |
          (
            crawlerproj_heartbeat_ok == 0
            or min_over_time(crawlerproj_open_requests[15m]) > 0
              unless on (instance) increase(crawlerproj_pages_total[15m]) > 0
              unless on (instance) increase(crawlerproj_flush_seconds_count[15m]) > 0
          ) unless on (instance) crawlerproj_outage == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The worker at {{ $labels.instance }} has stalled. Restarting it loses nothing."

      - alert: CrawlerprojNoCoordinator
        expr: absent(crawlerproj_due_sites)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No coordinator reports, so schedules may not run, and no backlog is measured.

      # The tasks alone would not do: one polite crawl of a large site adds to them for hours.
      - alert: CrawlerprojCrawlBacklogGrowing
        expr: |
          max(crawlerproj_queue_age_seconds) > 300
          and (
            max(crawlerproj_due_sites) > max(crawlerproj_due_sites offset 30m)
            or max(crawlerproj_queued_tasks) > max(crawlerproj_queued_tasks offset 30m)
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Sites wait for a worker, and the backlog grows. Add workers.

      - alert: CrawlerprojProcessingBacklogGrowing
        expr: |
          max(crawlerproj_unprocessed_age_seconds) > 900
          and max(crawlerproj_unprocessed_pages) >= max(crawlerproj_unprocessed_pages offset 30m)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pages wait to be processed, and get no fewer. Check the processors, or add some.

      - alert: CrawlerprojBrandStarved
        expr: max by (brand) (crawlerproj_brand_wait_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The brand {{ $labels.brand }} has work due, and no worker takes any of it."

      - alert: CrawlerprojStoreNearlyFull
        expr: min by (store) (crawlerproj_store_free_bytes / crawlerproj_store_size_bytes) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 90% of the store {{ $labels.store }} is in use."

      # MongoDB builds no index and sorts nothing on disk with under 500 MB free.
      - alert: CrawlerprojStoreFull
        expr: |
          min by (store) (crawlerproj_store_free_bytes / crawlerproj_store_size_bytes) < 0.02
          or min by (store) (crawlerproj_store_free_bytes{store!="redis"}) < 600e6
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The store {{ $labels.store }} is full. Work goes on when it has room."

      - alert: CrawlerprojStoreOutage
        expr: max by (store) (crawlerproj_store_outage) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Workers wait for the store {{ $labels.store }}. `crawlerproj status` says why."
