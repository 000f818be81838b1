# The exported queries as lm-eval tasks, one for each domain. Written by `toqb export`.
group: toqb
aggregate_metric_list:
  - {metric: call_accuracy, aggregation: mean, weight_by_size: true}
task:
  - task: "toqb_DOMAIN"
    custom_dataset: !function toqb_lm_eval.load
    dataset_kwargs: {domain: "DOMAIN"}
    test_split: test
    output_type: generate_until
    description: system
    doc_to_text: query
    doc_to_target: calls
    generation_kwargs: {until: [], do_sample: false, max_gen_toks: 1024}
    process_results: !function toqb_lm_eval.score
    metric_list:
      - {metric: call_accuracy, aggregation: mean, higher_is_better: true}
