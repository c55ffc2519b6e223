# Runs AOSP's specs on a rack of phones each night, and fails only on what differs from the baseline.
#
# It is set up with repository variables, and does nothing until HARNESS_DEVICES is set:
#   HARNESS_DEVICES    entries of devices.yaml, with commas
#   HARNESS_SHARDS     a JSON list with an element for each shard (default: [1, 2])
#   HARNESS_BASELINE   a file in the repository (default: baselines/nightly.txt, if it exists)
#   HARNESS_RUNNER     a label of the self-hosted runners that have the phones (default: linux)
#   HARNESS_AOSP_URL   a nearer copy of AOSP's NeuralNetworks repository (optional)
# Each runner needs git, Python 3.11 or later, and phones of the same models and builds as the others.
name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

defaults:
  run:
    shell: bash

jobs:
  shard:
    if: vars.HARNESS_DEVICES != ''
    runs-on: [self-hosted, "${{ vars.HARNESS_RUNNER || 'linux' }}"]
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(vars.HARNESS_SHARDS || '[1, 2]') }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install
        run: &install |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --quiet .
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"

      - name: Run the shard
        timeout-minutes: 330 # leaves time to upload what it has
        env:
          DEVICES: ${{ vars.HARNESS_DEVICES }}
          BASELINE: ${{ vars.HARNESS_BASELINE }}
          AOSP_URL: ${{ vars.HARNESS_AOSP_URL }}
          INDEX: ${{ strategy.job-index }}
          COUNT: ${{ strategy.job-total }}
        run: |
          specs=$(harness download aosp --print-path ${AOSP_URL:+"--from=$AOSP_URL"})
          if [ -z "$BASELINE" ] && [ -f baselines/nightly.txt ]; then BASELINE=baselines/nightly.txt; fi
          code=0
          harness run "$specs" --device="$DEVICES" --shard "$((INDEX + 1))/$COUNT" \
            ${BASELINE:+"--baseline=$BASELINE"} --out nightly/shard --log-file "$RUNNER_TEMP/harness.log" || code=$?
          # From 3 up, cases were lost or the run was killed. Below that, another try would change nothing.
          for _ in 1 2; do
            if [ "$code" -lt 3 ]; then break; fi
            sleep 60
            code=0
            harness run --resume nightly/shard --log-file "$RUNNER_TEMP/harness.log" || code=$?
          done
          if [ -d nightly/shard ]; then mv "$RUNNER_TEMP/harness.log" nightly/shard; fi
          # Changes are for the merged run to judge.
          [ "$code" -le 1 ] || exit "$code"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ strategy.job-index }}
          path: nightly/shard
          overwrite: true
          retention-days: 7

  report:
    needs: shard
    # A shard that failed still has results, and the merge names one that has none.
    if: ${{ !cancelled() && needs.shard.result != 'skipped' }}
    runs-on: [self-hosted, "${{ vars.HARNESS_RUNNER || 'linux' }}"]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install
        run: *install

      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: nightly/shards

      - name: Merge
        id: merge
        run: |
          mapfile -t shards < <(find nightly/shards -maxdepth 2 -name run.json -printf '%h\n' | sort)
          code=0
          harness merge "${shards[@]}" --out nightly/merged || code=$?
          echo "code=$code" >>"$GITHUB_OUTPUT"
          [ -f nightly/merged/run.json ]

      - uses: actions/cache/restore@v4
        with:
          path: nightly/history
          key: nightly-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-history-

      - name: Compare with earlier nights
        id: compare
        run: |
          mkdir -p nightly/history
          mapfile -t nights < <(find nightly/history -mindepth 1 -maxdepth 1 | sort -r)
          if [ "${#nights[@]}" -gt 0 ]; then
            # A change of status (1) is for the baseline to judge. A change of tolerance (2) could hide one.
            code=0
            harness diff "${nights[0]}" nightly/merged | tee nightly/merged/since-last-night.txt || code=$?
            if [ "$code" -ge 2 ]; then echo "diff=$code" >>"$GITHUB_OUTPUT"; fi
          fi
          # 3 says that results are missing, which the merge has said too.
          harness report nightly/merged --history nightly/history || [ $? = 3 ]
          tonight=nightly/history/$(date -u +%Y%m%dT%H%M%S)
          mkdir "$tonight"
          cp nightly/merged/{run.json,results.jsonl} "$tonight"
          rm -rf "${nights[@]:29}"

      - uses: actions/cache/save@v4
        with:
          path: nightly/history
          key: nightly-history-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Publish the summary
        if: ${{ !cancelled() && steps.merge.outcome == 'success' }}
        run: cat nightly/merged/summary.md >>"$GITHUB_STEP_SUMMARY"

      - name: Publish the run folder
        if: ${{ !cancelled() && steps.merge.outcome == 'success' }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: nightly/merged
          overwrite: true

      - name: Verdict
        env:
          CODE: ${{ steps.merge.outputs.code }}
          DIFF: ${{ steps.compare.outputs.diff }}
        run: exit "${DIFF:-$CODE}"
