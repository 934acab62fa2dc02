// What `wsub fit` trains. `job` describes the run; each field of the result is a system's config.
local local_model = import 'local.libsonnet';
local m = import 'members.libsonnet';
local search = import 'search.libsonnet';
local student = import 'student.libsonnet';

function(given)
  local job = {
    paths: { train: '', dev: '', unlabelled: '' },
    service: null,
    source: null,
    queries: 0,
    service_weight: 0,
    development_weight: 1,
    weights: null,
    max_searched: 1000,
  } + given;
  local tagging = job.task == 'tagging';
  local english = job.language == 'en';
  local metric = if tagging then 'span_f1' else 'f1';
  local text(path) = { reader: { type: 'wsub_jsonl' }, path: path };
  local run = {
    dataset_reader: { type: 'wsub_jsonl' },
    train_data_path: job.paths.train,
    validation_data_path: job.paths.dev,
    datasets_for_vocab_creation: ['train', 'validation'],
    data_loader: { batch_size: 32 },
    model+: { task: job.task },
    trainer+: { cuda_device: job.cuda_device },
  } + { [name + '_seed']: job.seed for name in ['random', 'numpy', 'pytorch'] };
  local model = local_model(job.task, english, job.quick, job.named, job.service_model);

  {
    'local': run {
      model: model,
      trainer+: {
        type: 'wsub_cross_validation',
        development_weight: job.development_weight,
        fit_weights: true,
        learning_curve: true,
      },
    },

    // The members that the local model kept, with its weights, and teachers that have no say.
    local weights = if job.weights == null then model.weights else job.weights,
    local kept = [n for n in std.range(0, std.length(weights) - 1) if weights[n] > 0],
    local teachers = model.teachers[:std.max(3 - std.length(kept), 0)],
    local is_frozen(n) = model.members[n].encoders[0].type != 'wsub_fine_tuned',
    tri_training: run {
      type: 'wsub_tri_training',
      model: model {
        members: [model.members[n] for n in kept] + teachers,
        weights: [weights[n] for n in kept] + [0 for _ in teachers],
      },
      trainer+: {
        type: 'wsub_tri_training',
        unlabelled: text(job.paths.unlabelled),
        voter: if job.queries > 0 then { service: job.service, max_texts: job.queries, weight: job.service_weight },
        teaching: { type: 'wsub_consensus' },
        bootstrap: false,
        retune: false,
        finally_retune: tagging,
        num_rounds: if tagging then 1 else 3,
        keep_every_round: true,
        // A few dozen development rows seldom show its gain, but more folds are slow to fine-tune.
        folds: if !job.quick && !job.dev_given && std.all(std.map(is_frozen, kept)) then 4 else 0,
        finally_learn_development: true,
        development_weight: job.development_weight,
        validation_metric: metric,
      },
    },

    student: run + student(job.task, english, job.named, job.quick) + {
      trainer+: { unlabelled: text(job.paths.unlabelled), development_weight: job.development_weight },
    },

    // Not every encoder fills masks, so with a named one the lexicon goes by the service's texts.
    local source = if job.encoder != null && job.source != null then text(job.source),
    local encoder(default) = if job.encoder == null then default else m.encoder(job.encoder, default.layers),
    substitution: search(job.service, source) + run + {
      type: 'wsub_substitution',
      include_in_archive: ['files/*', 'rules.json'],
      model+: {
        // The first one's vocabulary stands for the service's.
        encoders: { cased: encoder(m.roberta) } + (
          if !english then { multilingual: encoder(m.multilingual) }
          else if tagging then { uncased: encoder(m.uncased) }
          else {}
        ),
        [if job.encoder != null then 'word_models']:: { multilingual: job.encoder },
        [if job.encoder != null then 'case_model']:: null,
        keep_meaning: true,
      },
      trainer+: {
        [if job.has_unlabelled then 'unlabelled']: text(job.paths.unlabelled),
        max_searched: job.max_searched,
        patience: 1,
        validation_metric: metric,
      },
    },
  }
