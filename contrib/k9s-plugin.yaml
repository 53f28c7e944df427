# Shift-H on an Application in k9s opens it in synchold. Copy this file to ~/.config/k9s/plugins/synchold.yaml.
plugins:
  synchold:
    shortCut: Shift-H
    description: synchold
    scopes: [applications]
    background: false
    # As a variable, because k9s's kubeconfig may be empty or a list of files, and --kubeconfig takes one file.
    command: env
    args: [KUBECONFIG=$KUBECONFIG, synchold, --context, $CONTEXT, $NAMESPACE/$NAME]
