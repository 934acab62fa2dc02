// One small encoder that learns from a teacher's scores, and that ships as ONNX.
//   encoder: { name, layers } replaces the default model.
local m = import 'members.libsonnet';

function(task, english=true, encoder=null, quick=false)
  local tagging = task == 'tagging';
  local chosen = { rate: 3e-4, epochs: if tagging then 2 else 3, pieces: 250000, options: {} } + (
    if encoder != null then { name: encoder.name, layers: std.min(encoder.layers, 6) }
    else if !english then { name: 'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2', layers: 12 }
    else { name: 'intfloat/e5-small-v2', options: { prefix: '' } } + (
      // Each further layer would add half a point of span F1, and a fifth to the time.
      if tagging then { layers: 4, rate: 2e-4, epochs: 3, pieces: 350000 }
      // Once it is taught, E5 loses under a point without its prefix and its last four layers.
      else { layers: 8, rate: 1e-4 }
    )
  );
  {
    model+: {
      type: 'wsub_ensemble',
      vote: 'mean',
      members: [{
        type: if tagging then 'wsub_span_tagger' else 'wsub_classifier',
        encoders: [m.tuned(chosen.name, 0, chosen.layers) { rank: null } + chosen.options],
        hidden_dim: 256,
        dropout: 0.05,
        schedule: {
          epochs: if quick then 1.5 else chosen.epochs,
          batch_size: 16,
          max_steps: 4000,
          max_pieces: if quick then 100000 else chosen.pieces,
          tuning_rate: chosen.rate,
          weight_decay: 0.1,
          label_smoothing: 0,
        },
      }],
    },
    trainer+: { type: 'wsub_distillation' },
  }
